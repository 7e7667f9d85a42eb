/* Directories. Functions return 0 or negative errno. */
#pragma once

#include <stdint.h>

#include "common/alloc.h"

/* Creates the directory and its missing ancestors, private to the user. */
MUST_CHECK int make_directories(const char *path);

/* The same below a directory, following no symlink. Returns the last one, opened with O_PATH. */
MUST_CHECK int make_below(int top, const char *path);

/* The same for the directory that is to hold the name. The top is made too. */
MUST_CHECK int make_parent_below(const char *top, const char *name);

/* Appends the names in a directory, but for "." and "..", in no order. */
MUST_CHECK int list_directory(int dirfd, const char *path, strings *names);

/* Appends the paths of the entries whose names end in the suffix, sorted by name. */
MUST_CHECK int list_with_suffix(const char *directory, const char *suffix, strings *paths);

/* Removes a tree of any depth and with any modes, following no symlink. Missing is fine. */
MUST_CHECK int remove_tree(const char *path);
/* The same, but the directory itself stays. */
MUST_CHECK int empty_tree(const char *path);

/* The space that a file or tree takes, as far as it can be read. Not thread-safe. */
uint64_t tree_size(const char *path);
