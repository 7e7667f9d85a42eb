/* Whose connection is in each of the proxy's slots, and the records about it. Thread-safe. */
#pragma once

#include "launcher/monitor/monitor.h"
#include "launcher/net/channel.h"

struct accounts;

/* For at most that many connections at once. Returns 0 or negative errno. */
MUST_CHECK int accounts_new(struct accounts **accounts, struct monitor *monitor, size_t most);
/* The descriptor of the slots. */
int accounts_memory(const struct accounts *accounts);

/* Returns a slot, or -EMFILE. With a service, the connection is recorded at once. */
MUST_CHECK int accounts_open(struct accounts *accounts, const struct actor *actor,
                             const struct endpoint *service);
/* Fails for a report that no sound proxy would send. */
MUST_CHECK bool accounts_enter(struct accounts *accounts, const struct report *report);

/* For connections that the proxy will report no more of. */
void accounts_close(struct accounts *accounts, uint32_t slot);
void accounts_close_all(struct accounts *accounts);
