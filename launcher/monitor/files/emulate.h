/*
 * Opens that no Landlock rule can single out, so the monitor makes them: of the run's own
 * terminals, files in /tmp and /dev/shm, and settings in /proc; and of directories that it may only
 * list.
 */
#pragma once

#include <linux/openat2.h>

#include "launcher/monitor/calls/request.h"

/* CONTINUE leaves it to the rules. */
outcome emulate_open(const struct request *request, const struct object *object,
                     struct open_how how);

/* Whether the object is a terminal or an entry of the run's own. */
bool is_own(const struct request *request, const struct object *object);
/* Whether the object is one that the run may write, or make files in, through the monitor. */
bool is_emulated(const struct request *request, const struct object *object);
