/*
 * Calls on the run's own terminals and shared memory. Landlock grants nothing in /dev/pts and
 * /dev/shm, so the monitor makes them. Each returns an answer, or CONTINUE to leave it to the
 * rules.
 */
#pragma once

#include <linux/openat2.h>

#include "launcher/monitor/calls/request.h"

outcome emulate_open(const struct request *request, const struct object *object,
                     struct open_how how);
outcome emulate_remove(const struct request *request, const struct object *object);
outcome emulate_rename(const struct request *request, const struct object *from,
                       const struct object *to);
outcome emulate_link(const struct request *request, const struct object *from,
                     const struct object *to);

/* Whether the object is the run's own, or is where it gets more of them. */
bool is_emulated(const struct request *request, const struct object *object);
