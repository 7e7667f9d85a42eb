/* auditverify reads hostile text, so it gives up what it does not need. Without Landlock it cannot.
 */
#pragma once

#include "common/alloc.h"

/* From here on the process can open only these files. */
void confine_to(const strings *paths);

/* For work with git: it can read anything, but write only the scratch directory, if there is one.
 */
void confine_with_git(const char *scratch);
