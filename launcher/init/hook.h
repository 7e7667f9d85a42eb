/* The pre-push hook that `init` offers. */
#pragma once

#include "audit/range/repository.h"
#include "launcher/init/file_edit.h"

/* Its path, to be freed; or NULL if it is there, or if adding it is left to the user. */
char *propose_hook(struct init_plan *plan, struct repository *repository);
/* A failure ends the program. */
void write_hook(const char *path);
