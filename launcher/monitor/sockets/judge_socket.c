/*
 * A run's stream sockets reach nothing without connect or listen. Those two never continue, so this
 * holds where Landlock has no network rights. udp.h says what holds for UDP.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/sockets/connect_probe.h"
#include "launcher/monitor/sockets/names.h"
#include "launcher/monitor/sockets/udp.h"
#include "launcher/monitor/task/maps.h"
#include "launcher/monitor/task/task.h"

static bool is_in_glibc(pid_t tid, uint64_t site)
{
    AUTO_MAPS struct maps maps = maps_open(tid, site, site + 1);
    struct mapping mapping;

    return maps_next(&maps, &mapping) && strcmp(path_name(mapping.path), "libc.so.6") == 0;
}

/* Under a target of its own, so that reports can fold it and still show other UDP. */
static outcome deny_probe(const struct request *request)
{
    return deny(request, EACCES,
                (struct denial){.op = ENCLOG__DENY__OP__SYSCALL,
                                .target = SPAN_LITERAL("socket (glibc probe)"),
                                .reason = REASON_GLIBC_PROBE});
}

/*
 * getaddrinfo opens a UDP socket to sort addresses, and sends nothing. Python asks for real UDP
 * with the same arguments, hence the call site; glibc's resolver adds SOCK_NONBLOCK. A caller can
 * imitate all of this, and is then refused a socket that it might have had.
 */
static outcome judge_udp_socket(const struct request *request)
{
    uint64_t site;

    if ((int)request_arg(request, 2) != (SOCK_DGRAM | SOCK_CLOEXEC) || (int)request_arg(request, 3))
        return udp_create(request);
    int error = task_call_site(request->tid, &site);

    if (error == -ERESTARTNOINTR)
        return error;
    return !error && is_in_glibc(request->tid, site) ? deny_probe(request) : udp_create(request);
}

outcome judge_socket(const struct request *request)
{
    int type = (int)request_arg(request, 2) & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    enum socket_kind kind =
        kind_of_socket((int)request_arg(request, 1), type, (int)request_arg(request, 3));

    if (kind == SOCKET_OTHER)
        return deny_call(request, EACCES, REASON_SOCKET_TYPE);
    if (kind == SOCKET_UDP && request->call->number == SYS_socketpair)
        return -EOPNOTSUPP;
    if (kind == SOCKET_UDP)
        return judge_udp_socket(request);
    if (kind == SOCKET_UNIX && type != SOCK_STREAM && type != SOCK_SEQPACKET &&
        !landlock_judges_datagrams(request))
        return deny_call(request, EACCES, REASON_DATAGRAM_UNCONFINED);
    return CONTINUE;
}

outcome judge_fast_open_option(const struct request *request)
{
    return (int)request_arg(request, 2) == IPPROTO_TCP
               ? deny_call(request, EACCES, REASON_FAST_OPEN)
               : CONTINUE;
}

/* A routing header sends a packet to another address first. A length of 0 removes it. */
outcome judge_routing_option(const struct request *request)
{
    return (int)request_arg(request, 2) == IPPROTO_IPV6 && (int)request_arg(request, 5)
               ? deny_call(request, EACCES, REASON_NOT_LOOPBACK)
               : CONTINUE;
}

outcome judge_fast_open(const struct request *request)
{
    AUTO_SOCKET_CALL struct socket_call call = SOCKET_CALL(request, CONNECT);
    outcome answer = socket_call_read(&call, request_value(request, 0), request_value(request, 1));

    return answer != UNDECIDED ? answer : refuse_socket_call(&call, REASON_FAST_OPEN);
}

static outcome judge_datagram(const struct socket_call *call)
{
    const socket_rules *granted = &call->request->monitor->rules->sockets;
    struct socket_address address = checked_address(call);

    if (call->address.any.sa_family != AF_UNIX)
        return -EINVAL;
    if (landlock_judges_datagrams(call->request) &&
        names_include(call->request->monitor->socket_names, call))
        return CONTINUE;
    enum reason reason = socket_rule_for(granted, buf_span(&call->target))
                             ? REASON_DATAGRAM_UNCONNECTED
                             : REASON_OUTSIDE_SOCKET;

    return probe_unix_socket(SOCK_DGRAM, &address) ?: refuse_socket_call(call, reason);
}

static outcome judge_destination(struct socket_call *call, uint64_t address, uint64_t len)
{
    /* A stream goes to its peer, whatever address comes with the data. */
    if (!len || call->kind == SOCKET_ROUTES ||
        (call->kind != SOCKET_OTHER && call->type != SOCK_DGRAM))
        return CONTINUE;
    outcome answer = socket_call_read(call, address, len);

    if (answer != UNDECIDED)
        return answer;
    if (call->kind == SOCKET_UDP)
        return udp_send_to(call);
    return call->kind == SOCKET_UNIX ? judge_datagram(call)
                                     : refuse_socket_call(call, REASON_SOCKET_TYPE);
}

outcome judge_send_to(const struct request *request)
{
    AUTO_SOCKET_CALL struct socket_call call = SOCKET_CALL(request, CONNECT);
    outcome answer = socket_call_take(&call);

    if (answer != UNDECIDED)
        return answer;
    return judge_destination(&call, request_value(request, 0), request_value(request, 1));
}

static outcome judge_addressed(const struct request *request, const struct msghdr *message,
                               size_t count)
{
    AUTO_SOCKET_CALL struct socket_call call = SOCKET_CALL(request, CONNECT);
    outcome answer = socket_call_take(&call);

    if (answer != UNDECIDED)
        return answer;
    if (call.kind == SOCKET_UDP)
        return udp_send_messages(&call, count);
    return judge_destination(&call, (uintptr_t)message->msg_name, message->msg_namelen);
}

/* The address is in memory, so where a call continues, Landlock is the barrier. */
outcome judge_messages(const struct request *request)
{
    uint32_t asked = request->call->value ? (uint32_t)request_value(request, 0) : 1;
    size_t count = asked < IOV_MAX ? asked : IOV_MAX;
    outcome answer = CONTINUE;

    for (size_t i = 0; i < count && answer == CONTINUE; i++) {
        struct msghdr message;

        if (task_read(request->tid, request_arg(request, 2) + i * sizeof(struct mmsghdr), &message,
                      sizeof(message)))
            return i ? CONTINUE : -EFAULT;
        if (message.msg_name && message.msg_namelen)
            answer = judge_addressed(request, &message, count);
    }
    return answer;
}

bool send_may_block(const struct request *request)
{
    if (request_flags(request) & MSG_DONTWAIT)
        return false;
    AUTO_CLOSE int fd = task_copy_fd(request->tid, (int)request_arg(request, 1));

    return fd < 0 || (!(fcntl(fd, F_GETFL) & O_NONBLOCK) &&
                      poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0);
}
