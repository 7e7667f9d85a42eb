/*
 * Landlock's rules name ports, never hosts, so the run has no right to connect at all. The monitor
 * connects its copy of the caller's socket, and never to anything beyond this machine.
 */
#include <netinet/tcp.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/sockets/aliases.h"
#include "launcher/monitor/sockets/blocking_connect.h"
#include "launcher/monitor/sockets/connect_probe.h"
#include "launcher/monitor/sockets/listeners.h"
#include "launcher/monitor/sockets/name_server.h"
#include "launcher/monitor/sockets/names.h"
#include "launcher/monitor/sockets/proxy_listener.h"
#include "launcher/monitor/sockets/proxy_supervisor.h"
#include "launcher/monitor/sockets/udp.h"
#include "launcher/net/dns.h"

#define CLOSING_MS 500
#define CLOSING_LOOK_MICROS 1000

static int connect_to(const struct socket_call *call, const struct endpoint *endpoint)
{
    struct socket_address address =
        internet_address(call->family, endpoint->host.address, endpoint->port);

    return connect_for(call->request, call->fd, &address);
}

/* Nobody can listen on port 0, so the kernel gives its own answer, and no race can reach anyone. */
static int connect_to_nobody(const struct socket_call *call)
{
    struct in6_addr loopback = loopback_address(family_of(&call->endpoint.host.address));

    return connect_to(call, &(struct endpoint){.host = host_at(loopback)});
}

/*
 * A client that names a listed destination itself goes this way too, which is how it gets the same
 * checks and records.
 */
static outcome connect_to_proxy(const struct socket_call *call, const struct endpoint *destination)
{
    struct monitor *monitor = call->request->monitor;
    struct actor actor = caller_of(call->request);
    AUTO_CLOSE int client = -1;
    int result = proxy_listener_connect(monitor->proxy_listener, call->request, call->fd,
                                        family_of(&call->endpoint.host.address), &client);

    if (client >= 0 && !destination)
        supervisor_serve(monitor->proxy_supervisor, &actor, client);
    else if (client >= 0 && supervisor_join(monitor->proxy_supervisor, &actor, client, destination))
        return -ECONNABORTED;
    return result;
}

static bool is_unconnected(int fd)
{
    uint8_t state = TCP_CLOSE; /* the first member of tcp_info */

    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){sizeof(state)});
    return state == TCP_CLOSE;
}

static outcome connect_on_loopback(const struct socket_call *call)
{
    struct monitor *monitor = call->request->monitor;
    const struct endpoint *endpoint = &call->endpoint;

    if (monitor->proxy_listener &&
        endpoints_equal(endpoint, &(struct endpoint){host_at(loopback_address(AF_INET)),
                                                     proxy_listener_port(monitor->proxy_listener)}))
        return connect_to_proxy(call, NULL);
    enum listener listener = listener_at(monitor->listeners, IPPROTO_TCP, endpoint);

    if (listener == LISTENER_OWN)
        return connect_to(call, endpoint);
    if (listener == LISTENER_NONE)
        return connect_to_nobody(call);
    if (host_rule_for(monitor->hosts, endpoint))
        return connect_to_proxy(call, endpoint);
    if (listener == LISTENER_UNKNOWN)
        return refuse_socket_call(call, REASON_PORT_OWNER_UNKNOWN);
    return refuse_socket_call(call, is_address_of_localhost(&endpoint->host)
                                        ? REASON_OUTSIDE_SERVICE
                                        : REASON_OTHER_LOOPBACK);
}

static outcome refuse_unlisted(const struct socket_call *call, const struct endpoint *meant)
{
    return deny(call->request, EACCES,
                (struct denial){.op = call->op,
                                .target = span_str(endpoint_text(meant).text),
                                .reason = meant->host.is_address ? REASON_DIRECT_CONNECTION
                                                                 : REASON_HOST_NOT_LISTED});
}

static outcome connect_tcp(struct socket_call *call)
{
    struct monitor *monitor = call->request->monitor;
    const struct in6_addr *address = &call->endpoint.host.address;
    struct endpoint meant = {host_behind(monitor->aliases, *address), call->endpoint.port};
    bool is_listed = host_rule_for(monitor->hosts, &meant);
    /* At any address, since some resolvers read the machine's own resolv.conf. */
    bool is_query = meant.port == DNS_PORT && !is_listed;

    if (!is_loopback(address) && !is_listed && !is_query)
        return refuse_unlisted(call, &meant);
    /* Or a routing header, or another device, could still take its packets off the machine. */
    if (!tie_to_loopback(call->fd))
        return refuse_socket_call(call, REASON_NOT_LOOPBACK);
    /* Programs call connect again to learn how the first one went. */
    if (!is_unconnected(call->fd))
        return connect_to_nobody(call);
    if (is_query)
        return name_server_serve(call);
    return is_loopback(address) ? connect_on_loopback(call) : connect_to_proxy(call, &meant);
}

static outcome connect_to_granted(const struct socket_call *call,
                                  const struct socket_address *address)
{
    struct connection connection = {buf_span(&call->target), 0};
    struct actor actor = caller_of(call->request);
    int error = probe_connect(call, address);

    if (error)
        return error;
    /* First, since another thread could write the moment that the socket is connected. */
    if (!record_connect(call->request->monitor->recorder, &actor, connection,
                        buf_str(&call->target), false))
        return -EIO;
    return connect_for(call->request, call->fd, address);
}

/* A closing socket leaves the list before it stops answering, and its thread may pause between. */
static int await_closing(const struct socket_call *call, const struct socket_address *address)
{
    bool was_own = names_once_included(call->request->monitor->socket_names, call);
    uint64_t deadline = deadline_in(was_own ? CLOSING_MS : 0);
    int error;

    while (!(error = probe_unix_socket(call->type, address)) && milliseconds_until(deadline))
        usleep(CLOSING_LOOK_MICROS);
    return error;
}

static outcome connect_unix(const struct socket_call *call)
{
    struct monitor *monitor = call->request->monitor;
    struct socket_address address = checked_address(call);
    /* In this order, or a server of the run's that is just starting could seem to be outside. */
    int error = probe_unix_socket(call->type, &address);
    bool is_own = names_include(monitor->socket_names, call);

    if (error)
        return error;
    if (is_own && call->type != SOCK_DGRAM)
        return connect_for(call->request, call->fd, &address);
    if (is_own && landlock_judges_datagrams(call->request))
        return CONTINUE;
    if (socket_rule_for(&monitor->rules->sockets, buf_span(&call->target)))
        return connect_to_granted(call, &address);
    return await_closing(call, &address) ?: refuse_socket_call(call, REASON_OUTSIDE_SOCKET);
}

static outcome connect_in_own_thread(const struct request *request)
{
    AUTO_SOCKET_CALL struct socket_call call = SOCKET_CALL(request, CONNECT);
    outcome answer = socket_call_read(&call, request_value(request, 0), request_value(request, 1));
    int family = call.address.any.sa_family;

    if (answer == UNDECIDED)
        answer = socket_call_take(&call);
    if (answer != UNDECIDED)
        return answer;
    if (call.kind == SOCKET_OTHER)
        return refuse_socket_call(&call, REASON_SOCKET_TYPE);
    if (call.kind == SOCKET_UDP)
        return family == AF_UNSPEC ? udp_disconnect(&call) : udp_connect(&call);
    /* The first merely disconnects. */
    if (family == AF_UNSPEC || call.kind == SOCKET_ROUTES)
        return connect_for(request, call.fd, &call.address);
    if (family != call.family)
        return call.family == AF_INET ? -EAFNOSUPPORT : -EINVAL;
    return call.kind == SOCKET_TCP ? connect_tcp(&call) : connect_unix(&call);
}

outcome judge_connect(const struct request *request)
{
    return answer_in_own_thread(request, connect_in_own_thread);
}
