/* Which TCP listeners and UDP sockets on this machine are the run's own. Thread-safe. */
#pragma once

#include "common/host.h"

struct listeners;

struct listeners *listeners_new(void);

/* Takes in a socket that is about to listen, or is for UDP. Returns 0 or negative errno. */
MUST_CHECK int listeners_add(struct listeners *listeners, int fd);
bool listeners_include(struct listeners *listeners, int fd);

enum listener {
    LISTENER_NONE,
    LISTENER_OWN,
    LISTENER_OUTSIDE, /* even if one of the run's shares the port */
    LISTENER_UNKNOWN, /* the kernel would not say */
};

/* Who could answer at this address, by IPPROTO_TCP or IPPROTO_UDP. */
enum listener listener_at(struct listeners *listeners, uint8_t protocol,
                          const struct endpoint *endpoint);

/* A number that the kernel never gives to another socket. 0 on failure. */
uint64_t socket_cookie(int fd);
