/* Which programs may run, and the record of each one that does. */
#pragma once

#include "launcher/monitor/monitor.h"
#include "launcher/monitor/resolve.h"

/* NULL, with the file filled in, if the object may run; otherwise the reason to log. */
MUST_CHECK const char *program_refusal(struct monitor *monitor, const struct object *object,
                                       struct pinned_file *file);

/*
 * At the exec stop, where the new image is in place and has not run. Returns true once it is in the
 * log. Otherwise the process must be killed.
 */
MUST_CHECK bool admit_image(struct monitor *monitor, pid_t pid);
