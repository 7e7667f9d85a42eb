/* Resolves a path name by name, because the kernel would take /proc/self to mean the monitor. */
#pragma once

#include "launcher/monitor/resolve.h"

/* The base is where a relative path starts, or negative. Returns as resolve() does. */
MUST_CHECK int walk_path(const struct lookup *lookup, int base, struct object *object);
