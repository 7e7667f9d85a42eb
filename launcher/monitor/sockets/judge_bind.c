/* A run's own servers. */
#include "common/cleanup.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/own_entries.h"
#include "launcher/monitor/sockets/listeners.h"
#include "launcher/monitor/sockets/names.h"

static int bind_for(const struct socket_call *call)
{
    return or_errno(bind(call->fd, &call->address.any, call->address.len));
}

static outcome bind_on_loopback(const struct socket_call *call)
{
    const struct in6_addr *address = &call->endpoint.host.address;

    if (call->address.any.sa_family != call->family)
        return -EAFNOSUPPORT;
    if (!(is_loopback(address) || is_any_address(address)) || !tie_to_loopback(call->fd))
        return refuse_socket_call(call, REASON_NOT_LOOPBACK);
    return bind_for(call);
}

/*
 * The caller makes this call, so that Landlock guards the directory and the socket's name is the
 * one that it gave. A thread that swaps in a TCP socket gains nothing: that still needs listen.
 */
static outcome bind_path(const struct socket_call *call)
{
    const struct request *request = call->request;

    if (call->file.fd >= 0 || call->file.slash_follows)
        return CONTINUE;
    outcome answer = require(request, (struct action){call->op, S_IFSOCK, .path = call->file.path});

    if (answer != CONTINUE)
        return answer;
    return names_claim_path(request->monitor->socket_names, call->fd, call->file.path)
               ?: own_bind(request, &call->file, call->fd);
}

outcome judge_bind(const struct request *request)
{
    AUTO_SOCKET_CALL struct socket_call call = SOCKET_CALL(request, BIND);
    outcome answer = socket_call_take(&call);

    if (answer == UNDECIDED)
        answer = socket_call_read(&call, request_value(request, 0), request_value(request, 1));
    if (answer != UNDECIDED)
        return answer;
    switch (call.kind) {
    case SOCKET_TCP:
    case SOCKET_UDP:
        return bind_on_loopback(&call);
    case SOCKET_UNIX:
        if (has_path(&call.address))
            return bind_path(&call);
        return bind_for(&call) ?: names_add_abstract(request->monitor->socket_names, call.fd);
    case SOCKET_ROUTES:
        return CONTINUE;
    default:
        return refuse_socket_call(&call, REASON_SOCKET_TYPE);
    }
}

/* While a service of this machine is down, a server in its place would be sent its credential. */
static bool is_at_held_port(const struct socket_call *call)
{
    struct socket_address bound = near_end(call->fd);

    FOR_EACH(credential, &call->request->monitor->held->credentials)
        FOR_EACH(host, &credential->hosts)
            if (is_this_machine(&host->host) && host->port == port_of(&bound))
                return true;
    return false;
}

/* A socket that was not bound gets its port only from listen. */
static outcome listen_on_loopback(const struct socket_call *call, int backlog)
{
    if (!is_at_held_port(call)) {
        int error = listeners_add(call->request->monitor->listeners, call->fd)
                        ?: or_errno(listen(call->fd, backlog));

        if (error || !is_at_held_port(call))
            return error;
        shutdown(call->fd, SHUT_RD);
    }
    return deny_call(call->request, EACCES, REASON_HELD_PORT);
}

outcome judge_listen(const struct request *request)
{
    AUTO_SOCKET_CALL struct socket_call call = SOCKET_CALL(request, BIND);
    outcome answer = socket_call_take(&call);
    int backlog = (int)request_arg(request, 2);

    if (answer != UNDECIDED)
        return answer;
    if (call.kind == SOCKET_UNIX)
        return names_listen(request->monitor->socket_names, call.fd, backlog);
    if (call.kind == SOCKET_ROUTES || call.kind == SOCKET_UDP)
        return -EOPNOTSUPP;
    /* Without an earlier bind, listen takes a port on every interface. */
    if (call.kind != SOCKET_TCP || !tie_to_loopback(call.fd))
        return deny_call(request, EACCES, REASON_NOT_LOOPBACK);
    return listen_on_loopback(&call, backlog);
}
