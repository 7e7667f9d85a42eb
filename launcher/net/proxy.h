/* The proxy's process. It has neither the key nor the log, and listens on nothing. */
#pragma once

#include <stdnoreturn.h>

#include "launcher/net/session.h"

/* The arguments are the listed hosts. */
noreturn void proxy_main(char **arguments);

/* Leaves the process able to resolve names and relay, and little else. A failure ends it. */
void proxy_confine(const struct proxy *proxy);
