/*
 * Code that the monitor has judged once, and need not again: files of root's, in a pin that only
 * root can change, with the same name and stamp. Nearly every exec repeats a few. Thread-safe.
 */
#pragma once

#include "launcher/monitor/monitor.h"
#include "launcher/monitor/task/resolve.h"

enum cached_as {
    CACHED_LOAD = 1 << 0,    /* its load is in the log */
    CACHED_PROGRAM = 1 << 1, /* an exec of it, with its loader, may go on to the exec stop */
};

struct code_cache *code_cache_new(void);

/* Whether the file is of the kind that can be remembered. It must have been admitted. */
bool code_cache_accepts(const struct monitor *monitor, const struct object *object);
/* Does nothing unless it is. */
void code_cache_add(struct monitor *monitor, const struct object *object, enum cached_as as);
/* Records the load of an admitted file, and returns whether it is in the log. */
MUST_CHECK bool code_cache_record_load(struct monitor *monitor, pid_t tid,
                                       const struct object *object, const struct hashed_file *file);

/* The name is canonical. */
bool code_cache_has(struct monitor *monitor, const char *name, const struct stat *st,
                    enum cached_as as);
