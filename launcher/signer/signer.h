/*
 * The process that has the run's key and the open log. The monitor reads hostile input, so it has
 * neither: a fault in it cannot reveal the key, or have an earlier record signed differently.
 */
#pragma once

#include <stdnoreturn.h>

/* For a forked child. Confines it, and serves the monitor at the other end of the socket. */
noreturn void signer_main(int socket);
