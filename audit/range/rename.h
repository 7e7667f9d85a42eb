/*
 * A run renamed a file that the base branch has changed since. git merges that change into the new
 * name, so the runs' steps under both names are replayed on what the base has under the old one.
 */
#pragma once

#include "audit/range/range.h"

/*
 * For a file that is not covered. If replaying gives its content, this marks the steps as used, and
 * returns the file of the old name. Otherwise NULL.
 */
struct range_file *replay_rename(struct range *range, struct range_file *file);
