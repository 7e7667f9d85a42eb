/* Where a repository's parts are. git is not asked, as the answers decide what a run may write. */
#pragma once

#include <stdbool.h>

#include "common/alloc.h"

#define GITFILE_PREFIX "gitdir: "

/*
 * Reads a file that names a path, as ".git", "commondir" and "gitdir" do. Sets *target, which is
 * absolute and to be freed. Returns 0 or negative errno: -EBADMSG if the prefix is missing.
 */
int git_read_pointer(const char *file, const char *prefix, char **target);

/* Whether the name is one that a commit can have. */
bool git_can_track(const char *path);

/* Whether the directory itself has a ".git". */
bool git_is_work_tree(const char *directory);
/* The nearest directory at or above a canonical path that has a ".git", or NULL. */
char *git_work_tree_around(const char *path);

/* Where the index and HEAD of a work tree are kept; NULL if it has no ".git". */
char *git_own_directory(const char *work_tree);
/* Where the branches of a work tree are kept; NULL if it has no ".git". */
char *git_common_directory(const char *work_tree);

/*
 * The directory that a linked worktree or a submodule needs besides the workspace, or NULL. A run
 * can write the ".git" file, so the repository must point back.
 */
char *git_directory_outside(const char *workspace);
