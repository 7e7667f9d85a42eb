/*
 * From the run's steps to its change records. Whatever else differs between the snapshots at launch
 * and at the end is recorded too, but never as the run's.
 */
#pragma once

#include "launcher/changes/inspect.h"

struct skip {
    const char *path; /* NULL for all of them */
    const char *reason, *detail;
};

struct change_sink {
    void (*changed)(void *context, const struct change *change, const struct writers *writers);
    void (*skipped)(void *context, const struct skip *skip);
    void *context;
};

/* The branch is the workspace's at launch, or NULL. */
void write_records(struct observations *observations, const struct snapshot *end,
                   const char *branch, const struct change_sink *sink);
