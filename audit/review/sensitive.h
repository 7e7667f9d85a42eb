/* Changes that deserve a look whoever made them. It goes by names, so it is no complete list. */
#pragma once

#include "audit/range/range.h"

struct sensitivity {
    const char *name, *why;
};

/* NULL for an ordinary file. */
const struct sensitivity *sensitivity_of(struct span path);

/* The same for a change in ATTACHED_LOGS: NULL for what `enclos attach` adds. */
const struct sensitivity *sensitivity_of_stored(const struct git_difference *stored,
                                                struct repository *repository);

/* Of a file there that is neither a log nor what goes with one. */
extern const struct sensitivity stray_file;
