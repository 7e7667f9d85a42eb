/* The bytes of one file's versions: fetched from git, merged and compared by git. */
#pragma once

#include "audit/range/repository.h"

#define MAX_CONTENT_SIZE (8 * MIB)
#define MAX_CONTENTS_SIZE (512 * MIB) /* past this, nothing more is merged */
#define SKETCH_SIZE 256

struct content {
    struct git_id id;
    struct buf bytes;
    /* Lines counted by their hash. It only guides a search, and never decides its result. */
    int32_t sketch[SKETCH_SIZE];
};

struct contents {
    struct repository *repository;
    VEC(struct content *) list;
    size_t size;
    bool is_partial; /* some were too large, or git failed */
};

/* Takes those that the repository has, and that are not too large. */
void contents_fetch(struct contents *contents, const struct version *versions, size_t count);
void contents_free(struct contents *contents);

/* NULL if it is not at hand. No file, and a submodule, have empty content. */
const struct content *contents_find(const struct contents *contents, const struct version *version);

/* Makes in `onto` the change from `from` to `to`. Fails on a conflict, or for lack of content. */
bool contents_replay(struct contents *contents, const struct version *from,
                     const struct version *to, const struct version *onto, struct version *result);

/* Appends the lines of one content that neither of two others has. */
void add_unseen_lines(struct buf *out, const struct content *content, const struct content *a,
                      const struct content *b);

/* Appends the hunks of a unified diff. Both versions must be at hand. */
void contents_diff(const struct contents *contents, const struct version *from,
                   const struct version *to, struct buf *out);
