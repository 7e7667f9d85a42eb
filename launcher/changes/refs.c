#include "launcher/changes/refs.h"

#include <errno.h>

#define NONE_FOUND 1 /* the exit status of show-ref and symbolic-ref */
#define MAX_REFLOGS_READ 200

static bool add_ref(struct refs *refs, struct span line)
{
    struct span hex;
    struct git_id id;

    if (!span_take_until(&line, ' ', &hex) || !git_id_parse(hex, &id))
        return false;
    table_set(&refs->numbers, line, refs->list.len);
    VEC_PUSH(&refs->list, (struct ref){arena_copy(&refs->memory, line.data, line.len), id});
    return true;
}

int refs_read(struct refs *refs, struct git *git)
{
    AUTO_BUF struct buf answer = {0};
    int result = git_ask(git, WORDS("show-ref", "--head"), &answer);

    *refs = (struct refs){0};
    if (result && result != NONE_FOUND)
        return result;
    for (struct span rest = buf_span(&answer), line; span_take_until(&rest, '\n', &line);)
        if (!add_ref(refs, line))
            return -EBADMSG;
    refs->head = refs_tip(refs, "HEAD");
    result = git_ask(git, WORDS("symbolic-ref", "--quiet", "HEAD"), &answer);
    if (branch_name(buf_str(&answer)))
        refs->branch = arena_copy(&refs->memory, answer.data, answer.len);
    return result == NONE_FOUND ? 0 : result;
}

struct git_id refs_tip(const struct refs *refs, const char *name)
{
    const size_t *number = table_get(&refs->numbers, span_str(name));

    return number ? refs->list.at[*number].tip : (struct git_id){0};
}

const char *branch_name(const char *name)
{
    return strncmp(name, BRANCHES, strlen(BRANCHES)) == 0 ? name + strlen(BRANCHES) : NULL;
}

static int read_reflog(struct git *git, const char *name, const char *format, struct buf *entries)
{
    return git_ask(git, WORDS("log", "--walk-reflogs", "--no-show-signature", format, name, "--"),
                   entries);
}

/* Without a reflog there is no telling, and taking the run's own commits for others' is worse. */
static bool was_fetched(struct git *git, const char *name)
{
    AUTO_BUF struct buf entries = {0};

    return read_reflog(git, name, "--format=%gs", &entries) == 0 &&
           (span_starts(buf_span(&entries), SPAN_LITERAL("fetch")) ||
            span_starts(buf_span(&entries), SPAN_LITERAL("pull")));
}

void refs_list_known(const struct refs *before, const struct refs *after, struct git *git,
                     struct buf *known)
{
    size_t moved = 0;

    FOR_EACH(ref, &before->list)
        buf_format(known, "^%s\n", ref->tip.hex);
    FOR_EACH(ref, &after->list) {
        struct git_id old_tip = refs_tip(before, ref->name);

        if (span_starts(span_str(ref->name), SPAN_LITERAL("refs/remotes/")) &&
            !git_ids_equal(&old_tip, &ref->tip) &&
            (moved++ >= MAX_REFLOGS_READ || was_fetched(git, ref->name)))
            buf_format(known, "^%s\n", ref->tip.hex);
    }
}

struct git_id refs_birthplace(const struct refs *before, const struct refs *after, struct git *git,
                              const char *name)
{
    AUTO_BUF struct buf entries = {0};
    struct git_id oldest = {0};

    if (read_reflog(git, name, "--format=%H", &entries))
        return oldest;
    FOR_EACH(ref, &before->list)
        if (branch_name(name) && branch_name(ref->name) && !refs_tip(after, ref->name).hex[0] &&
            span_contains(buf_span(&entries), span_str(ref->tip.hex)))
            return ref->tip;
    for (struct span rest = buf_span(&entries), hex; span_take_until(&rest, '\n', &hex);)
        if (!git_id_parse(hex, &oldest))
            return (struct git_id){0};
    return oldest;
}
