/*
 * UDP among the run's own programs. The monitor makes the sockets, binds them, and sends each
 * datagram that has an address. From ABI 10, Landlock lets the run do none of that itself.
 * Below that, a socket can only receive, unless the run has --udp.
 *
 * Nothing checks a datagram without an address, so a socket is connected only with --udp: the
 * peer's port can pass to an outside socket, and IP_PKTINFO in a sendmsg that another thread slips
 * past the monitor takes an IPv4 packet out through any interface, even from a tied socket.
 */
#pragma once

#include "launcher/monitor/sockets/call.h"

/* For a call of socket(2). */
outcome udp_create(const struct request *request);

/* The call's address has been read. */
outcome udp_connect(const struct socket_call *call);
outcome udp_disconnect(const struct socket_call *call);
outcome udp_send_to(struct socket_call *call);

/* For the first messages of sendmsg or sendmmsg. */
outcome udp_send_messages(struct socket_call *call, size_t count);
