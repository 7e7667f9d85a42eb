#pragma once

#include <stdbool.h>

#define MAX_LINKS 40 /* in one path: the kernel's limit */

typedef bool directory_test(const void *context, const char *canonical_path);

/* Whether following the path takes a symbolic link that lies in a directory which passes the test.
 */
bool crosses_link_in(const char *path, directory_test *test, const void *context);
