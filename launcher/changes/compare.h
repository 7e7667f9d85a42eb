/* From a work tree and its repository, before and after a run, to the list of what changed. */
#pragma once

#include "launcher/changes/dirty.h"
#include "launcher/changes/refs.h"

struct git_state {
    struct refs refs;
    struct snapshot files;
};

struct work_tree {
    const char *path;
    bool is_watched; /* its state before the run is known */
    bool is_surplus; /* past MAX_NESTED_WORKTREES */
    struct git_state before, after;
    struct dirty dirty;
};

struct comparison {
    struct git *git;
    const struct written *written;
    struct buf known;     /* commits that are old or accounted for; see course_trace() */
    struct table claimed; /* branches that were compared with the work tree that has them */

    VEC(struct change) changes;
    struct arena memory;
};

/*
 * Adds the changes in commits, then those in the work tree. The workspace goes last, and takes all
 * branches that are left. Returns 0, or a result for git_failure().
 */
MUST_CHECK int compare_work_tree(struct comparison *comparison, const struct work_tree *tree,
                                 bool is_workspace);
