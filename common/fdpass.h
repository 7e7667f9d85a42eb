/* Passes a descriptor, with a message that is not empty. Both return negative errno on failure. */
#pragma once

#include "common/span.h"

MUST_CHECK int send_fd(int socket, int fd, struct span message);
/* -EPIPE if the other side has closed, and -EMFILE if only the message could be received. */
MUST_CHECK int receive_fd(int socket, void *message, size_t size);
