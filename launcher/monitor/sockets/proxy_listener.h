/*
 * The address in HTTPS_PROXY, or that of the run's name server. The monitor listens there itself,
 * and lets through only what it has connected for the run; any other connection is closed unread.
 * Errors are negative errno.
 */
#pragma once

#include "launcher/monitor/calls/request.h"

struct proxy_listener;

MUST_CHECK int proxy_listener_open(struct proxy_listener **self);
/* For a process that only inherited it. */
void proxy_listener_close(struct proxy_listener *self);
/* Starts the thread that accepts. */
MUST_CHECK int proxy_listener_start(struct proxy_listener *self);

/* On 127.0.0.1. */
uint16_t proxy_listener_port(const struct proxy_listener *self);

/*
 * Connects the caller's socket to the listener, with packets of that family, and returns what its
 * call should. Sets *other_end if there is a connection.
 */
int proxy_listener_connect(struct proxy_listener *self, const struct request *request, int fd,
                           int family, int *other_end);
