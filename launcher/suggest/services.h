/* Hosts and sockets that give away more than a service. Each returns the reason, or NULL. */
#pragma once

#include "common/host.h"

#define SESSION_REASON "such a socket gives away the machine, your session or your keys"

const char *host_objection(const struct endpoint *endpoint);
/* Goes by the name alone: a path, or "@" and an abstract name. */
const char *socket_objection(const char *name);
