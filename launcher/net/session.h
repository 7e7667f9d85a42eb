/* One connection to the proxy, served by a thread of its own. */
#pragma once

#include "launcher/held/held.h"
#include "launcher/net/relay.h"
#include "launcher/net/upstream.h"

/* What all sessions share, and none changes. */
struct proxy {
    host_rules hosts;
    struct upstreams upstreams;
    struct held held;
    struct tls *tls; /* NULL unless it inspects some host */
    struct slot *slots;
    int ending;
};

struct session {
    const struct proxy *proxy;
    uint32_t number; /* of its slot */
    bool is_direct;  /* the client speaks no HTTP to the proxy, so a failure shows as a reset */
    struct relay *relay;
    struct endpoint endpoint;        /* that the relay's server stands for */
    const struct upstream *upstream; /* if that server is the user's own proxy */
    uint64_t received_before;        /* from it, when the latest request was passed on */
};

/* session.c: reads requests until there are no more. */
void session_serve(struct session *session);

/* tunnel.c: opens a tunnel, and relays until either side ends it. */
void tunnel_serve(struct session *session, const struct endpoint *endpoint);

/* After link_open() or link_to_service(): passes on what the client sends, or inspects that. */
void tunnel_carry(struct session *session);

/*
 * inspect.c: serves the requests on a link, and closes it. With a head, which was read before the
 * relay's input, it serves only that one.
 */
void inspect_serve(struct session *session, struct span head);

/* link.c: the way to a server. Each failure is answered, and each refusal recorded. */

/* Closes the earlier link, if there is one. */
MUST_CHECK bool link_open(struct session *session, const struct endpoint *endpoint, bool is_tunnel);
/* For a direct client of a service of this machine. */
MUST_CHECK bool link_to_service(struct session *session, struct in6_addr address, uint16_t port);
/* Passes on what the server still sends. */
void link_finish(struct session *session);
void link_drop(struct session *session);

/* Returns once the refusal is in the log. */
void session_deny(struct session *session, enum reason refusal, struct span target);
/* Returns false. */
bool session_fail(struct session *session, int status, const char *format, ...) PRINTF_LIKE(3);
