/*
 * The run's name server. It answers from the policy alone, so no query leaves the machine: the
 * proxy resolves a listed name when the run connects to its alias. Thread-safe.
 */
#pragma once

#include "launcher/monitor/sockets/call.h"

struct name_server;

struct name_server *name_server_new(void);

/*
 * Connects the caller's TCP socket, answers its call, and then its queries until it has no more.
 * For a thread of answer_in_own_thread().
 */
outcome name_server_serve(struct socket_call *call);

/* A resolver takes a datagram only from port 53, which the monitor cannot have. So it refuses. */
outcome refuse_query_by_udp(const struct socket_call *call, struct span message);
