/* Where a run works. A failure here ends the program. */
#pragma once

#include "launcher/state/places.h"

/* Both results are to be freed. */

/* The top of the git work tree that holds the current directory, or else that directory. */
char *find_workspace(const struct places *places);
/* The innermost directory at or above the path that was some run's workspace, or NULL. */
char *earlier_workspace_around(const struct places *places, const char *canonical_path);
