/*
 * Hands allowed calls that change files to the observer. Each returns CONTINUE unless that has
 * taken the call.
 */
#pragma once

#include <linux/openat2.h>

#include "launcher/changes/edit.h"
#include "launcher/monitor/calls/request.h"

outcome observe_open(const struct request *request, const struct object *object,
                     struct open_how how);
outcome observe_truncate(const struct request *request, const struct object *object);
outcome observe_create(const struct request *request, const struct object *object, mode_t type);
outcome observe_remove(const struct request *request, const struct object *object);
outcome observe_rename(const struct request *request, const struct object *from,
                       const struct object *to);
outcome observe_link(const struct request *request, const struct object *from,
                     const struct object *to);
/* For a call on metadata that the monitor has made with success. Returns ANSWERED or SUCCEEDED. */
outcome observe_mode(const struct request *request, const struct object *object);

/* For a call that the monitor makes where nothing is watched: the file may later be moved in. */
void observe_made(const struct request *request, struct edit edit);
/* Makes a move that Landlock would refuse the run. Returns 0 or negative errno. */
MUST_CHECK int observe_own_move(const struct request *request, struct edit edit);

/* The monitor never sees the open of a file that the user's shell redirected output to. */
void observe_inherited(const struct monitor *monitor, pid_t command);
