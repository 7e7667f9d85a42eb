/* Which files are watched: those that the workspace's repository could commit. Thread-safe. */
#pragma once

#include "common/span.h"

struct tree {
    enum {
        TREE_WORKSPACE,
        TREE_WORKTREE, /* of the same repository, wherever it is */
        TREE_SUBMODULE /* or any other repository inside one of those */
    } kind;
    const char *path, *git_directory;
    const struct tree *outer; /* the first around it that is no submodule; or itself */
};

struct scope;

/* All paths here are canonical. */
struct scope *scope_new(const char *workspace, const char *repository);

/* The work tree of a file; NULL if it has none. Trees last as long as the process. */
const struct tree *scope_tree_of(struct scope *scope, const char *path, bool *is_ignored);

/* Notes that git ignores a file, or a directory with all below it. */
void scope_ignore(struct scope *scope, const char *path);
/* For when work trees may have moved, come or gone. */
void scope_forget(struct scope *scope);
/* For a path that is about to change. A few names decide what is watched. */
void scope_notice(struct scope *scope, const char *path);
