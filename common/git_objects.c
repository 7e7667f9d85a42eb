/* The part of git.h that names objects and compares trees. */
#include "common/cleanup.h"
#include "common/git.h"

#define NO_MERGE_BASE 1

bool git_id_parse(struct span hex, struct git_id *id)
{
    *id = (struct git_id){0};
    if (hex.len != SHA1_HEX && hex.len != SHA256_HEX)
        return false;
    memcpy(id->hex, hex.data, hex.len);
    return strspn(id->hex, "0123456789abcdef") == hex.len;
}

bool git_ids_equal(const struct git_id *a, const struct git_id *b)
{
    return strcmp(a->hex, b->hex) == 0;
}

int git_run_for_id(struct git *git, const char *const words[], struct span input, struct git_id *id)
{
    AUTO_BUF struct buf answer = {0};
    int result = git_run(git, words, input, &answer);
    struct span rest = buf_span(&answer), hex;

    *id = (struct git_id){0};
    if (result)
        return result;
    return span_take_until(&rest, '\n', &hex) && !rest.len && git_id_parse(hex, id) ? 0 : -EBADMSG;
}

int git_ask_id(struct git *git, const char *const words[], struct git_id *id)
{
    return git_run_for_id(git, words, SPAN_LITERAL(""), id);
}

int git_empty_tree(struct git *git, struct git_id *id)
{
    return git_ask_id(git, WORDS("hash-object", "-t", "tree", "--stdin"), id);
}

bool version_parse(struct span mode, struct span hex, struct version *version)
{
    static const struct {
        const char *text;
        uint32_t mode;
    } modes[] = {{"100644", GIT_REGULAR},
                 {"100755", GIT_EXECUTABLE},
                 {"120000", GIT_SYMLINK},
                 {"160000", GIT_SUBMODULE}};

    *version = (struct version){0};
    FOR_EACH_IN_ARRAY(known, modes)
        if (span_is(mode, known->text))
            version->mode = known->mode;
    return version->mode ? git_id_parse(hex, &version->id) : span_is(mode, "000000");
}

bool versions_equal(const struct version *a, const struct version *b)
{
    return a->mode == b->mode && git_ids_equal(&a->id, &b->id);
}

int git_compare(struct git *git, const struct git_id *before, const struct git_id *after,
                struct buf *listing)
{
    struct git_id empty = {0};
    int result = before->hex[0] && after->hex[0] ? 0 : git_empty_tree(git, &empty);

    return result
               ?: git_ask(git,
                          WORDS("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames",
                                "--ignore-submodules=none", (before->hex[0] ? before : &empty)->hex,
                                (after->hex[0] ? after : &empty)->hex, "--"),
                          listing);
}

int git_merge_base(struct git *git, const struct git_id *a, const struct git_id *b,
                   struct git_id *base)
{
    int result = git_ask_id(git, WORDS("merge-base", a->hex, b->hex), base);

    return result == NO_MERGE_BASE ? 0 : result;
}

/* ":MODE MODE ID ID STATUS", then the path. What is malformed stays in the listing. */
bool git_next_difference(struct span *listing, struct git_difference *difference)
{
    struct span rest = *listing, head, fields[4];

    if (!span_skip(&rest, SPAN_LITERAL(":")) || !span_take_until(&rest, '\0', &head) ||
        !span_take_until(&rest, '\0', &difference->path))
        return false;
    FOR_EACH_IN_ARRAY(field, fields)
        if (!span_take_until(&head, ' ', field))
            return false;
    if (!version_parse(fields[0], fields[2], &difference->before) ||
        !version_parse(fields[1], fields[3], &difference->after))
        return false;
    *listing = rest;
    return true;
}
