/* Changes that deserve a look whoever made them. It goes by names, so it is no complete list. */
#pragma once

#include "audit/range/range.h"

struct sensitivity {
    const char *name, *why;
    bool acts_locally; /* on the machine that has the file, even if it is never committed */
};

/* NULL for an ordinary file. */
const struct sensitivity *sensitivity_of(struct span path);

/* The same for one entry of a directory, by the names of the two. */
const struct sensitivity *sensitivity_of_entry(const char *directory, const char *name);

/*
 * The same for a change in ATTACHED_LOGS: NULL for what `enclos attach` adds. `named` is the set of
 * ids that the logs mention.
 */
const struct sensitivity *sensitivity_of_stored(const struct git_difference *stored,
                                                struct repository *repository,
                                                const struct table *named);

/* Of a file there that is neither a log nor what goes with one. */
extern const struct sensitivity stray_file;
