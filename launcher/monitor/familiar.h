/*
 * Code that the monitor has judged once, and need not again: files of root's, in a pin that only
 * root can change, with the same name and stamp. Nearly every exec repeats a few. Thread-safe.
 */
#pragma once

#include "launcher/monitor/monitor.h"
#include "launcher/monitor/object.h"

enum familiar_as {
    FAMILIAR_LOAD = 1 << 0,    /* its load is in the log */
    FAMILIAR_PROGRAM = 1 << 1, /* an exec of it, with its loader, may go on to the exec stop */
};

struct familiar *familiar_new(void);

/* Whether the file is of the kind that can be remembered. It must have been admitted. */
bool can_be_familiar(const struct monitor *monitor, const struct object *object);
/* Does nothing unless it is. */
void familiar_add(struct monitor *monitor, const struct object *object, enum familiar_as as);
/* Records the load of an admitted file, and returns whether it is in the log. */
MUST_CHECK bool familiar_record_load(struct monitor *monitor, pid_t tid,
                                     const struct object *object, const struct hashed_file *file);

/* The name is canonical. */
bool is_familiar(struct monitor *monitor, const char *name, const struct stat *st,
                 enum familiar_as as);
