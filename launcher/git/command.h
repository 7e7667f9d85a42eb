/*
 * Asking git. It acts on configuration that a run may have written, so it gets a Landlock domain in
 * which it can read but not write.
 */
#pragma once

#include "common/git.h"

#define MAX_GIT_OUTPUT (16 * MIB)
#define MAX_GIT_SECONDS 5

/* The arguments end in NULL. Returns git's exit status, or negative errno. */
MUST_CHECK int git_capture(const char *const arguments[], struct span input, struct buf *out);
/* Returns NULL, or why it failed, to be freed. */
MUST_CHECK char *git_capture_or_explain(const char *const arguments[], struct buf *out);

/* Appends the files at or below the path that HEAD has in this work tree. None if git fails. */
void git_list_tracked(const char *work_tree, const char *path, strings *files);
