/* From the repository before and after a run to the list of what changed. */
#pragma once

#include "launcher/changes/refs.h"
#include "launcher/changes/snapshot.h"

struct git_state {
    struct refs refs;
    struct snapshot work_tree;
};

/* Versions by path. */
struct versions {
    VEC(struct version) list;
    struct table numbers;
};

void versions_set(struct versions *versions, struct span path, struct version version);

struct comparison {
    struct git *git;
    const struct git_state *before, *after;
    /* What was there at launch, where that was not what HEAD had. */
    const struct versions *dirty;
    const struct written *written;

    VEC(struct change) changes; /* those in commits, then those in the working tree */
    struct buf known;           /* commits that are old or accounted for; see course_trace() */
    struct arena memory;
};

/* Fills in the changes. Returns 0, or a result for git_failure(). */
MUST_CHECK int compare_states(struct comparison *self);
