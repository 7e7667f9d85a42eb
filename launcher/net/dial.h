/* Resolving a host and connecting to it. These block the calling thread, and no other. */
#pragma once

#include "common/host.h"

#define MAX_ADDRESSES 16

struct addresses {
    struct in6_addr at[MAX_ADDRESSES];
    size_t len;
};

/* Returns NULL, or why there is no address. */
const char *look_up(const struct host *host, struct addresses *addresses);

/* Returns a non-blocking socket to the first address that answers, or negative errno. */
MUST_CHECK int dial(const struct addresses *addresses, uint16_t port, uint64_t deadline,
                    struct in6_addr *reached);

/*
 * Asks an upstream proxy for a tunnel; `credentials` is a whole field, or empty. Returns the HTTP
 * status, or negative errno.
 */
MUST_CHECK int request_tunnel(int proxy, const struct endpoint *endpoint, const char *credentials,
                              uint64_t deadline);
