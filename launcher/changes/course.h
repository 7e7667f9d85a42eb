/*
 * How a branch got to its new tip. A run gets credit for the commits that it made, and not for
 * those that it merely checked out, merged, amended or rebased: a person may have written them.
 */
#pragma once

#include "common/table.h"
#include "launcher/changes/written.h"

/* More new commits than this are taken as one step. */
#define MAX_STEPS 1000
#define MAX_COMMITS_JOINED 64

struct merges {
    struct merge at[MAX_MERGES];
    size_t len; /* above MAX_MERGES if they did not fit */
};

struct course {
    /* Where the run began (empty below a root), then each step up to the tip. */
    VEC(struct git_id) steps;
    bool is_straight; /* it only added commits, and each is a step */
    /* What existing commits brought along, by path. */
    VEC(struct merges) merges;
    struct table numbers;
};

struct course_ends {
    struct git_id origin, tip;
    bool is_new; /* The origin of a new branch may be empty, or one of the run's own commits. */
};

/*
 * `known` has a line "^ID" for each commit that, with its ancestors, is not this course's work.
 * These two return 0, or a result for git_failure().
 */
MUST_CHECK int course_trace(struct course *course, struct git *git, struct course_ends ends,
                            struct span known, const struct written *written);
/* Notes what an existing commit has that `own` lacks, and that came in with it. */
MUST_CHECK int course_join(struct course *course, struct git *git, const struct git_id *own,
                           const struct git_id *joined);
void course_free(struct course *course);

struct merges course_merges(const struct course *course, struct span path);
void merges_add(struct merges *merges, const struct merge *merge);
