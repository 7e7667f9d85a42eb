/*
 * Calls that make, remove, move or execute an entry of /tmp or /dev/shm, once the policy has
 * allowed them. Landlock would refuse them, so the monitor makes them. Each returns CONTINUE if the
 * call is not of that kind.
 */
#pragma once

#include <linux/openat2.h>

#include "launcher/monitor/calls/request.h"

/* Whether the object is an entry of the run's own, or was one until it lost its name. */
enum ownership ownership_of(const struct request *request, const struct object *object);

/* For an open that creates a file, with or without a name. */
outcome own_create_file(const struct request *request, const struct object *object,
                        struct open_how how);
outcome own_create(const struct request *request, const struct object *object, mode_t type);
outcome own_bind(const struct request *request, const struct object *object, int socket);
outcome own_remove(const struct request *request, const struct object *object);
outcome own_rename(const struct request *request, const struct object *from,
                   const struct object *to);
outcome own_link(const struct request *request, const struct object *from, const struct object *to);
/* Lets Landlock execute the file. UNDECIDED if it already would. */
outcome own_execute(const struct request *request, const struct object *object);
