/* Where a repository's refs point at one moment. */
#pragma once

#include "common/git.h"
#include "common/table.h"

#define BRANCHES "refs/heads/"

struct ref {
    const char *name; /* in full */
    struct git_id tip;
};

struct refs {
    struct git_id head; /* empty on an unborn branch */
    const char *branch; /* that HEAD is on, in full; NULL if it is detached */
    VEC(struct ref) list;
    struct table numbers;
    struct arena memory;
};

/* Only for speed: has git start on the next reading. */
void refs_ask_ahead(struct git *git);
/* Returns 0, or a result for git_failure(). */
MUST_CHECK int refs_read(struct refs *refs, struct git *git);

/* Empty if there is no such ref. */
struct git_id refs_tip(const struct refs *refs, const char *name);

/* The name without BRANCHES; NULL if it is no branch's. */
const char *branch_name(const char *name);

/*
 * Appends a line "^ID", as rev-list reads it, for each commit that is not a run's work: the refs
 * before it, and what it fetched.
 */
void refs_list_known(const struct refs *before, const struct refs *after, struct git *git,
                     struct buf *known);

/* By its reflog, where a ref that is new began; or what it was under its old name. May be empty. */
struct git_id refs_birthplace(const struct refs *before, const struct refs *after, struct git *git,
                              const char *name);
