/* auditverify reads hostile text, so it gives up what it does not need, if there is Landlock. */
#pragma once

#include "common/alloc.h"

/* From here on the process can open only these files. */
void confine_to(const strings *paths);

/* For work with git: it can read anything, but write only the scratch directory, unless NULL. */
void confine_with_git(const char *scratch);
