/* Tells the user of a refused host, since the run's own terminal belongs to the agent. */
#pragma once

#include "launcher/monitor/monitor.h"

struct desktop {
    struct table told; /* a set of hosts */
};

/* For the hosts that were refused since the last call. Does nothing without a session bus. */
void desktop_notify(struct desktop *desktop, struct monitor *monitor, const char *run_id);
