/* Passes descriptors over a unix socket. Functions return negative errno on failure. */
#pragma once

#include "common/span.h"

#define MAX_PASSED_FDS 2

/* The list ends early at a negative entry. */
MUST_CHECK int send_fds(int socket, struct span message, const int fds[MAX_PASSED_FDS]);
/*
 * Fills the list up with -1. -EPIPE if the other side has closed, and -EMFILE if the message came
 * without its descriptors.
 */
MUST_CHECK int receive_fds(int socket, void *message, size_t size, int fds[MAX_PASSED_FDS]);

MUST_CHECK int send_fd(int socket, int fd);
MUST_CHECK int receive_fd(int socket);
