/* The files that auditverify reads. A failure here ends the program. */
#pragma once

#include "audit/review/review.h"

#define MAX_LOGS 100000

/* With a NULL path, these two load the user's own file, which may be missing. */
void load_signers(struct signers *signers, const char *path);
/* Adds to the list, which starts as all zero. */
void load_revoked(struct revoked *revoked, const char *path);
void load_requirements(struct requirements *requirements, const char *path);

/* The same for content that is at hand. The name is for messages. Both are copied. */
void load_signers_from(struct signers *signers, const char *name, struct span content);
void load_revoked_from(struct revoked *revoked, const char *name, struct span content);
void load_requirements_from(struct requirements *requirements, const char *name,
                            struct span content);

/* Adds the path or, for a directory, the logs in it, sorted by name. */
void add_log_paths(strings *paths, const char *path);
