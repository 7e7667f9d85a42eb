/* Which files look like secrets: by name, and for some names by a word in them. */
#pragma once

#include <stdbool.h>

#define SECRET_SAMPLE_KIB 64 /* that are searched for such a word */

/* Quick enough for every open. */
bool has_secret_name(const char *path);
/* The file may be open with O_PATH. An empty one, or one that the user cannot read, is none. */
bool holds_secret(const char *path, int fd);
/* For a directory's name: that of git's own, or of packages, whose tests come with keys. */
bool holds_no_secrets(const char *name);
