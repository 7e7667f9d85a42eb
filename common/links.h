/* Following symbolic links by name. */
#pragma once

#include <stdbool.h>

#define MAX_LINKS 40 /* in one path: the kernel's limit */

typedef void link_fn(void *context, const char *link);

/*
 * Like realpath(3), but what does not exist is taken as it is written. on_link, unless NULL, gets
 * the canonical name of each link on the way. Returns NULL past the kernel's limits.
 */
char *follow_links(const char *path, link_fn *on_link, void *context);

typedef bool directory_test(const void *context, const char *canonical_path);

/* Whether the path takes a symbolic link that lies in a directory which passes the test. */
bool crosses_link_in(const char *path, directory_test *test, const void *context);
/* As follow_links(), but NULL if it does. */
char *follow_links_outside(const char *path, directory_test *test, const void *context);
