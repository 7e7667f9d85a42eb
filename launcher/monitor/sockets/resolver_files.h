/*
 * The /etc/resolv.conf and /etc/hosts that a run's resolvers read. Each is written when it is
 * opened, from the hosts that are listed then. They only guide clients: connect is the barrier.
 */
#pragma once

#include "launcher/monitor/calls/request.h"

bool is_resolver_file(const char *path);

/* For an open with these flags, less O_LARGEFILE. UNDECIDED unless a resolver opens one of the two.
 */
outcome open_resolver_file(const struct request *request, uint64_t flags);
