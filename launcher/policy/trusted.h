/* Tells what only the user can have written from what a run could have. */
#pragma once

#include "launcher/policy/sources.h"

/* Whether a setting of this key names the path or a directory above it. */
bool is_granted(const struct policy *policy, enum key key, const char *canonical);

bool runs_could_write(const struct policy *policy, struct sources sources, const char *canonical);

/*
 * The canonical path, or NULL if a run could have written it or a link on the way to it, as in an
 * active .venv. That run would otherwise choose what the next one may read and execute.
 */
char *trusted_path(const struct policy *policy, struct sources sources, const char *path);
