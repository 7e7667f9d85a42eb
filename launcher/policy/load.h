/* From one policy file on disk to settings whose paths are absolute, and exist. */
#pragma once

#include "launcher/policy/sources.h"

/* These two end the program on failure. Only a file that the user names may be a pipe. */
void read_policy_if_there(const char *path, struct buf *text);
void read_named_policy(const char *path, struct buf *text);

/* The next three return NULL, or the problem, to be freed. */

/* Adds the settings of the file with this name and text. */
MUST_CHECK char *load_policy(struct policy *policy, struct sources sources, const char *name,
                             const struct buf *text);
/* Makes the path in one of the policy's settings absolute. */
MUST_CHECK char *locate_path(struct policy *policy, struct setting *setting, const char *base,
                             const char *home);
/* The same for all from index `first` on. It drops the optional ones that are missing. */
MUST_CHECK char *locate_paths(struct policy *policy, size_t first, const char *base,
                              struct sources sources);

/* Ends the program if there is a problem. */
void die_of(char *problem);
