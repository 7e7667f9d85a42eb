/* Passes one descriptor over a unix socket. Both return negative errno on failure. */
#pragma once

#include "common/macros.h"

MUST_CHECK int send_fd(int socket, int fd);
/* -EPIPE if the other side closed without sending one. */
MUST_CHECK int receive_fd(int socket);
