#pragma once

#include "launcher/monitor/monitor.h"

/*
 * At the exec stop, where the new image is in place and has not run. Returns true once it is in the
 * log. Otherwise the process must be killed.
 */
MUST_CHECK bool admit_stopped_exec(struct monitor *monitor, pid_t pid);
