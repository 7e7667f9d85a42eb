/* The content of git's configuration files. git does the parsing. */
#pragma once

#include "common/buf.h"

#define MAX_CONFIG_SIZE MIB

struct git_entry {
    struct span key; /* in lower case, but for a subsection */
    struct span value;
};

/*
 * Lists one file's text, without following includes. The listing lasts. Returns
 * -EBADMSG if git cannot make sense of the text or is missing, and another negative errno if it was
 * cut short.
 */
MUST_CHECK int git_config_list(struct span text, struct span *listing);
/* The same into a buffer, and without the cache, which only one thread may use. */
MUST_CHECK int git_config_parse(struct span text, struct buf *listing);
/* Takes the next entry from a listing. */
MUST_CHECK bool git_config_next(struct span *listing, struct git_entry *entry);

/* What may start a path in a setting, from git 2.52 on. To an older one it is part of the name. */
#define OPTIONAL_PATH ":(optional)"
/* The path that a setting means, with "~", "~user" and the like expanded. To be freed. */
char *git_expand_path(const char *value, const char *home);

/* Whether the key matches a shell pattern. */
bool git_key_matches(struct span key, const char *pattern);
/* What stands between a key's first dot and its last. */
struct span git_subsection(struct span key);
bool git_value_is_true(struct span value);
/* Whether it is a boolean or a number, and so no command or path. */
bool git_value_is_harmless(struct span value);
