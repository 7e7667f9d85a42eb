/* The command's process, from fork to exec. */
#pragma once

#include <stdnoreturn.h>

#include "launcher/run/plan.h"

/* Confines this process, sends the listener down the socket, waits for a byte, and execs. */
noreturn void confine_and_exec(const struct plan *plan, int socket);
