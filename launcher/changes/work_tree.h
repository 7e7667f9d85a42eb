/* For the seal: what the workspace holds in the end, and since when. Checks are judged by it. */
#pragma once

#include "launcher/changes/inspect.h"

/* How far the time of day is ahead of the log's clock. Only setting the time changes that. */
uint64_t clock_offset(void);

/* After write_records(), which settles the run's own versions. NULL if it is not known. */
Enclog__WorkTree *describe_work_tree(struct observations *observations, const struct snapshot *end,
                                     uint64_t offset_at_launch, struct arena *memory);
