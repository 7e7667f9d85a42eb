/*
 * A proxy is confined to the ports of the hosts that it started with, so a grant starts another.
 * New connections go to the newest, and the older ones finish theirs. Errors are negative errno.
 */
#pragma once

#include "launcher/monitor/monitor.h"

#define MAX_GRANTS 100
#define ORIGIN_GRANT "enclos allow"

/* Starts the first one, if the monitor has a listener. Each may have so many descriptors. */
MUST_CHECK int proxies_start(struct monitor *monitor, size_t descriptors);
/* Records the grant, and puts it into effect. -EEXIST if a rule has it; -E2BIG past the limit. */
MUST_CHECK int proxies_grant(struct monitor *monitor, const struct host_pattern *pattern);

/* As supervisor_stop() and supervisor_wait(). No grant succeeds after the first. */
void proxies_stop(struct proxies *proxies);
void proxies_wait(struct proxies *proxies);
