/* How the monitor starts the proxy. */
#pragma once

#include <sys/types.h>

#include "launcher/held/held.h"
#include "launcher/policy/network.h"

/*
 * Starts the proxy as a new program, so that it has nothing of the caller's memory, and waits until
 * it is ready. Returns the channel or negative errno.
 */
MUST_CHECK int proxy_spawn(const host_rules *hosts, const struct held *held, int slots, pid_t *pid);
