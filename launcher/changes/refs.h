/* Where a repository's refs point at one moment. */
#pragma once

#include "common/git.h"
#include "common/table.h"

struct branch {
    const char *name;
    struct git_id tip;
};

struct refs {
    struct git_id head; /* empty on an unborn branch */
    const char *branch; /* that HEAD is on; NULL if it is detached */
    VEC(struct branch) branches;
    struct buf exclusions; /* a line "^ID" for each ref of any kind, as rev-list reads them */
    struct table numbers;
    struct arena memory;
};

/* Returns 0, or a result for git_failure(). */
MUST_CHECK int refs_read(struct refs *refs, struct git *git);

/* Empty if there is no such branch. */
struct git_id refs_tip(const struct refs *refs, const char *branch);
