/* Paths as text. Returned strings are the caller's to free. */
#pragma once

#include <limits.h>

#include "common/span.h"

char *path_join(const char *directory, const char *name);
/* The same, unless the name is absolute. */
char *path_from(const char *directory, const char *name);
/* Everything before the last slash: "/" at the top, "." for a bare name. */
char *path_parent(const char *path);
/* The same for an absolute path, without a copy. */
struct span parent_span(const char *path);
/* Cuts a canonical path down to its parent, in place. Fails at the root. */
bool path_climb(char *path);
/* What follows the last slash; points into the path. */
const char *path_name(const char *path);
struct span span_name(struct span path);

/* Whether path is the directory or lies below it. Both must be canonical. */
bool path_within(struct span path, const char *directory);
bool span_within(struct span path, struct span directory);

bool name_is_dots(const char *name);
bool str_ends(const char *text, const char *suffix);

/* The name under which this process can reach one of its descriptors. */
struct fd_link {
    char path[32];
};

struct fd_link fd_link(int fd);
/* What the kernel adds to the name of a file that no longer has it. */
#define DELETED_SUFFIX " (deleted)"

/* The kernel's canonical name for what a descriptor refers to. Returns 0 or negative errno. */
MUST_CHECK int fd_name(int fd, char name[PATH_MAX]);
/* Whether such a name is of something outside every directory: a pipe, a socket, a memfd. */
bool name_is_anonymous(const char *name);

/* The user's home directory, or NULL if there is no telling. */
char *user_home(void);
/* An XDG base directory: the variable if it is absolute, else the fallback in the home; or NULL. */
char *xdg_directory(const char *variable, const char *fallback);
/* Replaces a leading "~" that stands for the home directory. */
char *expand_home(const char *path, const char *home);
/* Returns 0 or negative errno. */
MUST_CHECK int read_link(const char *link, char target[PATH_MAX]);
