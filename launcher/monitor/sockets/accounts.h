/* Whose connection is in each of the proxy's slots, and the records about it. Thread-safe. */
#pragma once

#include "launcher/monitor/monitor.h"
#include "launcher/net/channel.h"

struct accounts;

/* For at most that many connections at once. Returns 0 or negative errno. */
MUST_CHECK int accounts_new(struct accounts **accounts, struct monitor *monitor, size_t most);
size_t accounts_most(const struct accounts *accounts);
/* The descriptor of the slots. */
int accounts_memory(const struct accounts *accounts);

/* Returns a slot, or -EMFILE. */
MUST_CHECK int accounts_open(struct accounts *accounts, const struct actor *actor);
/* Fails for a report that no sound proxy would send. */
MUST_CHECK bool accounts_enter(struct accounts *accounts, const struct report *report);
/* By the connections that are open. */
uint64_t accounts_sent(struct accounts *accounts);

/* For connections that the proxy will report no more of. */
void accounts_close(struct accounts *accounts, uint32_t slot);
void accounts_close_all(struct accounts *accounts);
