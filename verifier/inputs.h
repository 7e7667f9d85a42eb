/* The files that auditverify reads. A failure here ends the program. */
#pragma once

#include "verifier/signers.h"

#define MAX_LOGS 100000

/* With a NULL path, loads the user's own file, which may be missing. */
void load_signers(struct signers *signers, const char *path);

/* Adds the path or, for a directory, the logs in it, sorted by name. */
void add_log_paths(strings *paths, const char *path);

/* From here on the process can open only these files. Does nothing without Landlock. */
void confine_to(const strings *paths);
