/* The proxy's process. It has the held credentials, but not the key or the log. It listens on
 * nothing. */
#pragma once

#include <stdnoreturn.h>

#include "launcher/net/session.h"

/* The arguments are the listed hosts. */
noreturn void proxy_main(char **arguments);

/* Leaves the process able to resolve names and relay, and little else. A failure ends it. */
void proxy_confine(const struct proxy *proxy);
