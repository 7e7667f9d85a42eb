/* The files that differed from HEAD at launch. A change to one starts from what was there. */
#pragma once

#include "launcher/changes/snapshot.h"

struct dirty_file {
    struct version start;
    bool is_conflict; /* as git left it; then it is also a merge */
    struct merge merge;
    bool is_unknown; /* a submodule with changes inside, which no id describes */
};

struct dirty {
    VEC(struct dirty_file) files;
    struct table numbers;
};

/* Only for speed: has git start on the next search. */
void dirty_ask_ahead(struct git *git);
/* The head may be empty. Returns 0, or a result for git_failure(). */
MUST_CHECK int dirty_find(struct dirty *dirty, struct git *git, const struct snapshot *work_tree,
                          struct git_id head);

/* NULL for a clean file. */
const struct dirty_file *dirty_get(const struct dirty *dirty, struct span path);
