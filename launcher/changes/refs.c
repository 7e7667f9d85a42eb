#include "launcher/changes/refs.h"

#include <errno.h>

#include "common/file.h"

#define NONE_FOUND 1 /* the exit status of show-ref and symbolic-ref */
#define MAX_REFLOGS_READ 200
#define MAX_FETCH_HEAD_SIZE (64 * MIB)

static const char *const all_refs[] = {"show-ref", "--head", NULL};
static const char *const current_branch[] = {"symbolic-ref", "--quiet", "HEAD", NULL};

void refs_ask_ahead(struct git *git)
{
    git_ask_ahead(git, all_refs);
    git_ask_ahead(git, current_branch);
}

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
    int result = git_ask(git, all_refs, &answer);

    *refs = (struct refs){0};
    if (result && result != NONE_FOUND)
        return result;
    for (struct span rest = buf_span(&answer), line; span_take_until(&rest, '\n', &line);)
        if (!add_ref(refs, line))
            return -EBADMSG;
    refs->head = refs_tip(refs, "HEAD");
    result = git_ask(git, current_branch, &answer);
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

/* On a branch, an entry of a pull may be the run's own merge or rebase. */
static void list_fetched_into(struct git *git, const char *name, struct buf *known)
{
    AUTO_BUF struct buf entries = {0};
    struct span hex;

    if (read_reflog(git, name, "--format=%H %gs", &entries))
        return;
    for (struct span rest = buf_span(&entries), line; span_take_until(&rest, '\n', &line);)
        if (span_take_until(&line, ' ', &hex) &&
            (span_starts(line, SPAN_LITERAL("fetch")) ||
             (span_starts(line, SPAN_LITERAL("pull")) && !branch_name(name))))
            buf_format(known, "^%.*s\n", (int)hex.len, (const char *)hex.data);
}

/* A remote's branch may be there because the run pushed it, so its reflog has the say. */
static void list_last_fetch(struct git *git, const struct table *remote_tips, struct buf *known)
{
    AUTO_BUF struct buf path = {0}, text = {0};
    struct git_id id;
    struct span hex;

    if (git_ask(git, WORDS("rev-parse", "--absolute-git-dir"), &path))
        return;
    buf_add_str(&path, "/FETCH_HEAD");
    if (read_regular_file(buf_str(&path), MAX_FETCH_HEAD_SIZE, &text))
        return;
    for (struct span rest = buf_span(&text), line; span_take_until(&rest, '\n', &line);)
        if (span_take_until(&line, '\t', &hex) && git_id_parse(hex, &id) &&
            !table_get(remote_tips, SPAN_OF(id)))
            buf_format(known, "^%s\n", id.hex);
}

void refs_list_known(const struct refs *before, const struct refs *after, struct git *git,
                     struct buf *known)
{
    struct table remote_tips = {0};
    size_t moved = 0;

    FOR_EACH(ref, &before->list)
        buf_format(known, "^%s\n", ref->tip.hex);
    FOR_EACH(ref, &after->list) {
        bool is_remote = span_starts(span_str(ref->name), SPAN_LITERAL("refs/remotes/"));
        struct git_id old_tip = refs_tip(before, ref->name);

        if (is_remote)
            table_set(&remote_tips, SPAN_OF(ref->tip), 0);
        if (git_ids_equal(&old_tip, &ref->tip) || !(is_remote || branch_name(ref->name)))
            continue;
        if (moved++ < MAX_REFLOGS_READ)
            list_fetched_into(git, ref->name, known);
        else if (is_remote)
            buf_format(known, "^%s\n", ref->tip.hex);
    }
    if (moved || !git_ids_equal(&before->head, &after->head))
        list_last_fetch(git, &remote_tips, known);
    table_free(&remote_tips);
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
