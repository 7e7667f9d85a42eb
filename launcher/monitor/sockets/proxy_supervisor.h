/*
 * The monitor's side of the proxy: starts it, again if it dies, gives it connections, and records
 * what it reports. Thread-safe. Errors are negative errno.
 */
#pragma once

#include "launcher/monitor/monitor.h"

struct proxy_supervisor;

/* Returns once the proxy is confined and ready. `descriptors` is how many it may have. */
MUST_CHECK int supervisor_start(struct proxy_supervisor **supervisor, struct monitor *monitor,
                                const host_rules *hosts, size_t descriptors);

/* These two leave the descriptors to the caller. */

/* A client that wants to talk to the proxy. If that cannot be, it is told so. */
void supervisor_serve(struct proxy_supervisor *supervisor, const struct actor *actor, int client);
/* A client that has called connect for a listed host itself. */
MUST_CHECK int supervisor_join(struct proxy_supervisor *supervisor, const struct actor *actor,
                               int client, const struct endpoint *destination);

/* Lets the proxy deliver what the run sent last, for a moment. */
void supervisor_stop(struct proxy_supervisor *supervisor);
/* Returns once the proxy is gone, and every connection has its last record. */
void supervisor_wait(struct proxy_supervisor *supervisor);
