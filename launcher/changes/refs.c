#include "launcher/changes/refs.h"

#include <errno.h>

#define BRANCH_PREFIX SPAN_LITERAL("refs/heads/")
#define NONE_FOUND 1 /* the exit status of both commands */

static bool add_ref(struct refs *refs, struct span line)
{
    struct span hex;
    struct git_id id;

    if (!span_take_until(&line, ' ', &hex) || !git_id_parse(hex, &id))
        return false;
    buf_format(&refs->exclusions, "^%s\n", id.hex);
    if (span_is(line, "HEAD"))
        refs->head = id;
    if (span_skip(&line, BRANCH_PREFIX)) {
        table_set(&refs->numbers, line, refs->branches.len);
        VEC_PUSH(&refs->branches,
                 (struct branch){arena_copy(&refs->memory, line.data, line.len), id});
    }
    return true;
}

int refs_read(struct refs *refs, struct git *git)
{
    AUTO_BUF struct buf answer = {0};
    int result = git_ask(git, WORDS("show-ref", "--head"), &answer);
    struct span rest = buf_span(&answer), line;

    *refs = (struct refs){0};
    if (result && result != NONE_FOUND)
        return result;
    while (span_take_until(&rest, '\n', &line))
        if (!add_ref(refs, line))
            return -EBADMSG;
    result = git_ask(git, WORDS("symbolic-ref", "--quiet", "HEAD"), &answer);
    rest = buf_span(&answer);
    if (span_skip(&rest, BRANCH_PREFIX))
        refs->branch = arena_copy(&refs->memory, rest.data, rest.len);
    return result == NONE_FOUND ? 0 : result;
}

struct git_id refs_tip(const struct refs *refs, const char *branch)
{
    const size_t *number = table_get(&refs->numbers, span_str(branch));

    return number ? refs->branches.at[*number].tip : (struct git_id){0};
}
