/* The monitor's process: it starts the command and the log, and watches the run. */
#pragma once

#include <stdnoreturn.h>

#include "launcher/run/plan.h"

/* Exits with the run's status. The socket leads to the front, which must be the parent. */
noreturn void supervise(struct plan *plan, pid_t front, int socket, int signer_socket);
