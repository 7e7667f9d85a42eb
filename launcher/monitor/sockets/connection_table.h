/* Whose connection is in each of the proxy's slots, and the records about it. Thread-safe. */
#pragma once

#include "launcher/monitor/monitor.h"
#include "launcher/net/channel.h"

struct connection_table;

/* For at most that many connections at once. Returns 0 or negative errno. */
MUST_CHECK int connections_new(struct connection_table **connections, struct monitor *monitor,
                               const host_rules *hosts, size_t most);
size_t connections_most(const struct connection_table *connections);
/* The descriptor of the slots. */
int connections_memory(const struct connection_table *connections);

/* Returns a slot, or -EMFILE. */
MUST_CHECK int connections_open(struct connection_table *connections, const struct actor *actor);
/* Fails for a report that no sound proxy would send. */
MUST_CHECK bool connections_enter(struct connection_table *connections,
                                  const struct report *report);
/* By the connections that are open. */
uint64_t connections_sent(struct connection_table *connections);
/* Whether one of them is renewing a login. */
bool connections_renew(struct connection_table *connections);

/* For connections that the proxy will report no more of. */
void connections_close(struct connection_table *connections, uint32_t slot);
void connections_close_all(struct connection_table *connections);
