/* Which runs belong to a branch. The log of any other must not be published with it. */
#pragma once

#include "launcher/attach/bases.h"

/*
 * In a range that was covered with all runs, leaves only the useful ones counting. There is a
 * source for each run: its candidate, or NULL if its log is in the range already.
 */
void keep_useful_runs(const struct attachment *attachment, const struct base *base,
                      const struct candidate *const *sources, struct range *range);
