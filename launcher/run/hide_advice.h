/* What a launch does and says about hidden files, and about files that should be. */
#pragma once

#include "launcher/run/plan.h"

#define MAX_SECRET_SEARCH 20000 /* entries of the workspace, the nearest first */

/* Has git ignore what is hidden, or `git add -A` would stop at a file that it cannot read. */
void hide_from_git(struct plan *plan);

/* Both need the snapshot at launch. */
void warn_of_hidden(const struct plan *plan);
/* With an agent's profile: the files that look like secrets, and the options that hide them. */
void name_secret_files(const struct plan *plan);
