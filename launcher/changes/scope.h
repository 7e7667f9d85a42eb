/* Which files are watched: those in the workspace's repository that git could commit. Thread-safe.
 */
#pragma once

#include "common/span.h"

/* Past this many, the oldest are forgotten. */
#define MAX_MARKS 500000

struct tree {
    enum {
        TREE_WORKSPACE,
        TREE_WORKTREE, /* of the same repository, wherever it is */
        TREE_SUBMODULE /* or any other repository inside one of those */
    } kind;
    const char *path, *git_directory;
};

/* What is remembered of calls that make no step. */
enum mark {
    MARK_NONE,
    MARK_CREATED,    /* by the run, where nothing is watched; it may be moved in later */
    MARK_CHECKED_OUT /* by the run's git */
};

struct scope;

/* All paths here are canonical. `temporaries` is as for is_in_temporary(), or NULL. */
struct scope *scope_new(const char *workspace, const char *repository, const char *temporaries);

/* The work tree of a file; NULL if it has none. Trees last as long as the process. */
const struct tree *scope_tree_of(struct scope *scope, const char *path, bool *is_ignored);

/* Notes that git ignores a file, or a directory with all below it. */
void scope_ignore(struct scope *scope, const char *path);
/* After a directory has moved, which may have held work trees. */
void scope_forget(struct scope *scope);
/* For a path that is about to change. A few names decide what is watched. */
void scope_notice(struct scope *scope, const char *path);

void scope_mark(struct scope *scope, const char *path, enum mark mark);
enum mark scope_mark_of(struct scope *scope, const char *path);
