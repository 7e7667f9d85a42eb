/* The commits and tags that a run made without the signature that the user's settings ask for. */
#pragma once

#include <time.h>

#include "common/buf.h"

/* The branches, tags and HEAD of a repository at one moment. */
struct git_tips {
    bool is_known;
    time_t time;
    struct buf refs; /* lines of "ID NAME" */
};

struct unsigned_branch {
    char *name; /* "HEAD" if it is detached */
    size_t count;
    bool is_pushed, has_merge;
    strings bases; /* the commits that signing builds on; none for a new history */
};

void git_tips_read(struct git_tips *tips, const char *work_tree);

typedef void unsigned_branch_fn(void *context, const struct unsigned_branch *branch);

/*
 * Reports each branch that has new unsigned commits. Those that a remote has count only if they are
 * by this committer, since the run may have pulled them. Returns whether all could be looked at.
 */
bool git_find_unsigned_commits(const struct git_tips *launch, const char *work_tree,
                               const char *committer, unsigned_branch_fn *report, void *context);
/* Appends the names of the new tags that have no signature. */
void git_find_unsigned_tags(const struct git_tips *launch, const char *work_tree, strings *names);
