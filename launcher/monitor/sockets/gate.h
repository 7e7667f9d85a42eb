/*
 * The address in HTTPS_PROXY. The monitor listens there itself, and lets through only what it has
 * connected for the run; any other connection is closed unread. Errors are negative errno.
 */
#pragma once

#include "launcher/monitor/request.h"

struct gate;

MUST_CHECK int gate_open(struct gate **gate);
/* For a process that only inherited it. */
void gate_close(struct gate *gate);
/* Starts the thread that accepts. */
MUST_CHECK int gate_start(struct gate *gate);

/* On 127.0.0.1. */
uint16_t gate_port(const struct gate *gate);

/*
 * Connects the caller's socket to the gate, with packets of that family, and returns what its call
 * should. Sets *other_end if there is a connection.
 */
int gate_connect(struct gate *gate, const struct request *request, int fd, int family,
                 int *other_end);
