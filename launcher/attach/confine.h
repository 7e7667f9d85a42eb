/*
 * git's settings can name programs, and a run may have written the settings or the programs. So the
 * git that reads them can start nothing. A failure here ends the program.
 */
#pragma once

#include "audit/range/repository.h"

/* Has every later call of git fail to start a process. */
void forbid_git_children(struct repository *repository);
/* Lets git write the repository, and keeps it from trying hooks and filters, which would fail. */
void prepare_git_to_write(struct repository *repository);

#define OBJECT_DIRECTORY WORDS("rev-parse", "--git-path", "objects")
/* Asks git for a path, and makes it absolute. To be freed. */
char *repository_path(struct repository *repository, const char *const question[]);
