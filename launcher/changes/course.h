/*
 * How a branch got to its new tip. A run gets credit for the commits that it made, and not for
 * those that it merely checked out, merged, amended or rebased: a person may have written them.
 */
#pragma once

#include "audit/change.h"
#include "common/table.h"

/* More new commits than this are taken as one step. */
#define MAX_STEPS 1000
#define MAX_COMMITS_JOINED 64

struct merges {
    struct merge at[MAX_MERGES];
    size_t len; /* above MAX_MERGES if they did not fit */
};

struct course {
    /* Where the run began (a commit, or the empty tree), then each step up to the tip. */
    VEC(struct git_id) steps;
    /* What existing commits brought along, by path. */
    VEC(struct merges) merges;
    struct table numbers;
};

/*
 * old_tip is empty for a new branch. `known` has a line "^ID" for each commit that, with its
 * ancestors, is not this course's work. Returns 0, or a result for git_failure().
 */
MUST_CHECK int course_trace(struct course *course, struct git *git, const struct git_id *old_tip,
                            const struct git_id *tip, struct span known);
void course_free(struct course *course);

/* Notes that a file came in through an existing commit. */
void course_add_merge(struct course *course, const struct git_difference *brought);
struct merges course_merges(const struct course *course, struct span path);
