/*
 * Code that the monitor has judged once, and need not again: files of root's, in a pin that only
 * root can change, with one name and the same stamp. Nearly every exec repeats a few. Thread-safe.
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

/* Of the file at the path, or behind the descriptor if the path is empty. Links are followed. */
bool is_familiar(struct monitor *monitor, int fd, const char *path, enum familiar_as as);
