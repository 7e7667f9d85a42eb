#include "audit/range/contents.h"

#include <sodium.h>

#include "common/cleanup.h"
#include "common/table.h"

#define THEY_DIFFER 1 /* the status of git diff */

static bool is_blob(const struct version *version)
{
    return version->mode && version->mode != GIT_SUBMODULE;
}

const struct content *contents_find(const struct contents *contents, const struct version *version)
{
    static const struct content nothing;

    if (!is_blob(version))
        return &nothing;
    FOR_EACH(content, &contents->list)
        if (git_ids_equal(&(*content)->id, &version->id))
            return *content;
    return NULL;
}

static void add_content(struct contents *contents, const struct git_id *id, struct span bytes)
{
    static const uint8_t fixed_key[crypto_shorthash_KEYBYTES]; /* Results must repeat. */
    struct content *content = xcalloc(1, sizeof(*content));
    uint64_t hash;

    content->id = *id;
    contents->size += bytes.len;
    buf_add(&content->bytes, bytes);
    for (struct span line; span_take_until(&bytes, '\n', &line);) {
        crypto_shorthash((uint8_t *)&hash, line.data, line.len, fixed_key);
        content->sketch[hash % SKETCH_SIZE]++;
    }
    VEC_PUSH(&contents->list, content);
}

/* If the answer grows too large, what came of it still counts. */
void contents_fetch(struct contents *contents, const struct version *versions, size_t count)
{
    struct git *git = &contents->repository->git;
    AUTO_BUF struct buf names = {0}, answer = {0};
    struct span bytes;
    struct git_id id;
    uint64_t size;

    for (size_t i = 0; i < count; i++)
        if (is_blob(&versions[i]))
            buf_format(&names, "%s\n", versions[i].id.hex);
    if (!names.len)
        return;
    contents->is_partial |=
        git_run(git, WORDS("cat-file", "--batch"), buf_span(&names), &answer) != 0;
    for (struct span rest = buf_span(&answer); rest.len;) {
        if (!take_blob_heading(&rest, &id, &size))
            continue;
        if (!span_take(&rest, size, &bytes) || !span_skip(&rest, SPAN_LITERAL("\n")))
            return;
        if (size <= MAX_CONTENT_SIZE)
            add_content(contents, &id, bytes);
        else
            contents->is_partial = true;
    }
}

void contents_free(struct contents *contents)
{
    FOR_EACH(content, &contents->list) {
        buf_free(&(*content)->bytes);
        free(*content);
    }
    free(contents->list.at);
}

static void lay_out(const struct contents *contents, const char *name,
                    const struct version *version)
{
    repository_write_scratch(contents->repository, name,
                             buf_span(&contents_find(contents, version)->bytes));
}

/* git names new content, as its SHA-1 notices the known way to make two files collide. */
static bool name_content(struct contents *contents, struct span bytes, struct git_id *id)
{
    FOR_EACH(known, &contents->list) {
        *id = (*known)->id;
        if (span_equal(buf_span(&(*known)->bytes), bytes))
            return true;
    }
    if (git_run_for_id(&contents->repository->git, WORDS("hash-object", "--no-filters", "--stdin"),
                       bytes, id))
        return false;
    add_content(contents, id, bytes);
    return true;
}

static bool merge_lines(struct contents *contents, const struct version *from,
                        const struct version *to, const struct version *onto,
                        struct version *result)
{
    AUTO_BUF struct buf merged = {0};

    contents->is_partial |= contents->size > MAX_CONTENTS_SIZE;
    if (!contents_find(contents, from) || !contents_find(contents, to) ||
        !contents_find(contents, onto) || contents->size > MAX_CONTENTS_SIZE)
        return false;
    lay_out(contents, "from", from);
    lay_out(contents, "to", to);
    lay_out(contents, "onto", onto);
    return !git_run(&contents->repository->plain,
                    WORDS("merge-file", "--stdout", "onto", "from", "to"), SPAN_LITERAL(""),
                    &merged) &&
           name_content(contents, buf_span(&merged), &result->id);
}

bool contents_replay(struct contents *contents, const struct version *from,
                     const struct version *to, const struct version *onto, struct version *result)
{
    *result = *to;
    if (versions_equal(onto, from) || versions_equal(onto, to))
        return true;
    if (!version_is_regular(from) || !version_is_regular(to) || !version_is_regular(onto))
        return false;
    result->mode = from->mode == to->mode ? onto->mode : to->mode;
    if (git_ids_equal(&from->id, &to->id))
        result->id = onto->id;
    else if (!git_ids_equal(&onto->id, &from->id) && !git_ids_equal(&onto->id, &to->id))
        return merge_lines(contents, from, to, onto, result);
    return true;
}

static void note_lines(struct table *lines, const struct content *content)
{
    for (struct span rest = buf_span(&content->bytes), line; span_take_until(&rest, '\n', &line);)
        table_set(lines, line, 0);
}

void add_unseen_lines(struct buf *out, const struct content *content, const struct content *a,
                      const struct content *b)
{
    struct table seen = {0};

    note_lines(&seen, a);
    note_lines(&seen, b);
    for (struct span rest = buf_span(&content->bytes), line; span_take_until(&rest, '\n', &line);) {
        if (!line.len || table_get(&seen, line))
            continue;
        buf_add(out, line);
        buf_add_byte(out, '\n');
    }
    table_free(&seen);
}

static void add_hunks(const struct contents *contents, struct buf *out)
{
    AUTO_BUF struct buf diff = {0};

    if (git_run(&contents->repository->plain,
                WORDS("diff", "--no-index", "--no-color", "--unified=2", "from", "to"),
                SPAN_LITERAL(""), &diff) != THEY_DIFFER)
        return;
    const uint8_t *hunks = memmem(diff.data, diff.len, "\n@@ ", strlen("\n@@ "));

    if (hunks)
        buf_add(out, span_at(hunks + 1, diff.len - (size_t)(hunks + 1 - diff.data)));
    else
        buf_add_str(out, "(binary content differs)\n");
}

void contents_diff(const struct contents *contents, const struct version *from,
                   const struct version *to, struct buf *out)
{
    if (from->mode && to->mode && from->mode != to->mode)
        buf_format(out, "(mode %o became %o)\n", from->mode, to->mode);
    if (from->mode == GIT_SUBMODULE)
        buf_format(out, "-submodule at %s\n", from->id.hex);
    if (to->mode == GIT_SUBMODULE)
        buf_format(out, "+submodule at %s\n", to->id.hex);
    if (!contents->repository->scratch)
        return;
    lay_out(contents, "from", from);
    lay_out(contents, "to", to);
    add_hunks(contents, out);
}
