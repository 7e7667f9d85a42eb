/*
 * Learning how a connect to a unix socket would go, with a stand-in that is connected already. The
 * kernel finds the listener before it sees that, so the listener notices nothing.
 */
#pragma once

#include "launcher/monitor/sockets/call.h"

/* The error of a connect to where no such socket listens, or else 0. It never waits. */
int probe_unix_socket(int type, const struct socket_address *address);

/* Fails or waits as the caller's connect would. For a thread of answer_in_own_thread(). */
MUST_CHECK int probe_connect(const struct socket_call *call, const struct socket_address *address);
