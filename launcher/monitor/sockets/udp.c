#include "launcher/monitor/sockets/udp.h"

#include <netinet/udp.h>

#include "common/cleanup.h"
#include "launcher/monitor/sockets/listeners.h"
#include "launcher/monitor/sockets/name_server.h"
#include "launcher/monitor/task/task.h"
#include "launcher/net/dns.h"

#define MAX_DATAGRAM UINT16_MAX
#define MAX_CONTROL KIB

static bool may_send(const struct monitor *monitor)
{
    return monitor->rules->udp || landlock_confines_udp(monitor->kernel);
}

/*
 * curl and Java open UDP sockets only to ask about interfaces, so a run that may not send gets one
 * that cannot. shutdown reports ENOTCONN but takes effect, and nothing undoes it.
 */
static bool mute(int fd)
{
    return shutdown(fd, SHUT_WR) == 0 || errno == ENOTCONN;
}

/* In this order, or the monitor's copy could still hold a port that the caller has closed. */
static outcome close_and_answer(const struct request *request, int *copy, int result)
{
    close_fd(copy);
    return result < 0 ? result : answer_with_value(request, result);
}

outcome udp_create(const struct request *request)
{
    struct monitor *monitor = request->monitor;
    int type = (int)request_arg(request, 2);
    AUTO_CLOSE int fd = or_errno(socket((int)request_arg(request, 1), type | SOCK_CLOEXEC, 0));

    if (fd < 0)
        return fd;
    if (!tie_to_loopback(fd))
        return deny_call(request, EACCES, REASON_NOT_LOOPBACK);
    if (!may_send(monitor) && !mute(fd))
        return deny_call(request, EACCES, REASON_NEEDS_UDP);
    int number = listeners_add(monitor->listeners, fd) ?: give_fd(request, fd, type & SOCK_CLOEXEC);

    return close_and_answer(request, &fd, number);
}

static bool fits_socket(const struct socket_call *call)
{
    return call->address.any.sa_family == AF_INET || call->address.any.sa_family == call->family;
}

static struct socket_address destination_of(const struct socket_call *call)
{
    return internet_address(call->family, call->endpoint.host.address, call->endpoint.port);
}

/* Sets whether one of the run's sockets is there. */
static enum reason judge_peer(const struct socket_call *call, bool *is_there)
{
    /* Even if the run has that port: Docker, for one, redirects it to its resolver. */
    if (call->endpoint.port == DNS_PORT)
        return REASON_LOOKUP_BY_UDP;
    if (!is_loopback(&call->endpoint.host.address))
        return REASON_OUTSIDE_DATAGRAM;
    enum listener owner =
        listener_at(call->request->monitor->listeners, IPPROTO_UDP, &call->endpoint);

    *is_there = owner == LISTENER_OWN;
    if (owner == LISTENER_UNKNOWN)
        return REASON_PORT_OWNER_UNKNOWN;
    return owner == LISTENER_OUTSIDE ? REASON_OUTSIDE_DATAGRAM : NO_REASON;
}

outcome udp_connect(const struct socket_call *call)
{
    struct socket_address peer = destination_of(call);
    bool is_there;

    if (!fits_socket(call))
        return -EAFNOSUPPORT;
    enum reason refusal = judge_peer(call, &is_there);

    if (refusal || !call->request->monitor->rules->udp)
        return refuse_socket_call(call, refusal ?: REASON_CONNECTED_UDP);
    return or_errno(connect(call->fd, &peer.any, peer.len));
}

outcome udp_disconnect(const struct socket_call *call)
{
    if (!call->request->monitor->rules->udp)
        return SUCCEEDED;
    int error = or_errno(connect(call->fd, &call->address.any, call->address.len));

    return tie_to_loopback(call->fd) ? error : refuse_socket_call(call, REASON_NOT_LOOPBACK);
}

struct datagram {
    struct buf data, control;
};

#define AUTO_DATAGRAM __attribute__((cleanup(datagram_free)))

static void datagram_free(struct datagram *datagram)
{
    buf_free(&datagram->data);
    buf_free(&datagram->control);
}

static int add_data(struct datagram *datagram, pid_t tid, uint64_t address, uint64_t len)
{
    if (len > MAX_DATAGRAM - datagram->data.len)
        return -EMSGSIZE;
    return len ? task_read(tid, address, buf_extend(&datagram->data, len), len) : 0;
}

static int transmit(int fd, const struct datagram *datagram, struct socket_address *to)
{
    struct iovec data = {datagram->data.data, datagram->data.len};
    struct msghdr message = {.msg_name = to ? &to->any : NULL,
                             .msg_namelen = to ? to->len : 0,
                             .msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = datagram->control.data,
                             .msg_controllen = datagram->control.len};
    int sent = or_errno(sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL));

    /* A corked datagram could wait until its port is an outside socket's. */
    set_socket_option(fd, IPPROTO_UDP, UDP_CORK, 0);
    return sent;
}

/*
 * A thread that races a unix socket's connect can untie a UDP socket, so the datagram itself names
 * the interface. One to ::1 leaves only with a routing header, which the run cannot set.
 */
static void pin_to_loopback(struct datagram *datagram, int fd)
{
    struct socket_address near = near_end(fd);
    struct in6_addr source = address_of(&near);
    struct in_pktinfo route = {LOOPBACK_INDEX, .ipi_spec_dst = {source.s6_addr32[3]}};
    struct cmsghdr header = {CMSG_LEN(sizeof(route)), IPPROTO_IP, IP_PKTINFO};
    uint8_t option[CMSG_SPACE(sizeof(route))] = {0};

    memcpy(option, &header, sizeof(header));
    memcpy(option + CMSG_LEN(0), &route, sizeof(route));
    buf_add(&datagram->control, SPAN_OF(option));
}

/* Returns the number of bytes, or negative errno. */
static int send_addressed(const struct socket_call *call, struct datagram *datagram)
{
    struct socket_address to = destination_of(call);
    bool is_there = false;

    if (!fits_socket(call) || !call->endpoint.port)
        return fits_socket(call) ? -EINVAL : -EAFNOSUPPORT;
    enum reason refusal = judge_peer(call, &is_there);

    if (refusal == REASON_LOOKUP_BY_UDP)
        return refuse_query_by_udp(call, buf_span(&datagram->data));
    if (refusal || !may_send(call->request->monitor))
        return refuse_socket_call(call, refusal ?: REASON_NEEDS_UDP);
    if (!request_is_live(call->request))
        return -ESRCH;
    if (family_of(&call->endpoint.host.address) == AF_INET)
        pin_to_loopback(datagram, call->fd);
    /* Lost as it would be, but not to a socket that takes the port right now. */
    return is_there ? transmit(call->fd, datagram, &to) : (int)datagram->data.len;
}

outcome udp_send_to(struct socket_call *call)
{
    const struct request *request = call->request;
    AUTO_DATAGRAM struct datagram datagram = {0};
    int sent = add_data(&datagram, request->tid, request_arg(request, 2), request_arg(request, 3))
                   ?: send_addressed(call, &datagram);

    return close_and_answer(request, &call->fd, sent);
}

/* The others, such as IP_PKTINFO and routing headers, can change where a datagram goes. */
static bool only_shapes(const struct cmsghdr *option)
{
    static const struct {
        int level, type;
    } harmless[] = {
        {IPPROTO_UDP, UDP_SEGMENT},  {IPPROTO_IP, IP_TOS},          {IPPROTO_IP, IP_TTL},
        {IPPROTO_IPV6, IPV6_TCLASS}, {IPPROTO_IPV6, IPV6_HOPLIMIT},
    };

    FOR_EACH_IN_ARRAY(known, harmless)
        if (option->cmsg_level == known->level && option->cmsg_type == known->type)
            return true;
    return false;
}

static int add_control(struct datagram *datagram, pid_t tid, const struct msghdr *message)
{
    _Alignas(struct cmsghdr) uint8_t block[MAX_CONTROL] = {0};
    size_t len = message->msg_controllen;

    if (len > sizeof(block))
        return -ENOBUFS;
    int error = len ? task_read(tid, (uintptr_t)message->msg_control, block, len) : 0;

    for (size_t at = 0; !error && at + sizeof(struct cmsghdr) <= len;) {
        const struct cmsghdr *option = (const void *)(block + at);

        if (option->cmsg_len < sizeof(*option) || option->cmsg_len > len - at)
            return -EINVAL;
        if (only_shapes(option))
            buf_add(&datagram->control, span_at(option, CMSG_ALIGN(option->cmsg_len)));
        at += CMSG_ALIGN(option->cmsg_len);
    }
    return error;
}

static int read_datagram(struct datagram *datagram, pid_t tid, const struct msghdr *message)
{
    int error = message->msg_iovlen > IOV_MAX ? -EMSGSIZE : add_control(datagram, tid, message);

    for (size_t i = 0; !error && i < message->msg_iovlen; i++) {
        struct iovec part;

        error = task_read(tid, (uintptr_t)message->msg_iov + i * sizeof(part), &part, sizeof(part))
                    ?: add_data(datagram, tid, (uintptr_t)part.iov_base, part.iov_len);
    }
    return error;
}

static int send_message(struct socket_call *call, uint64_t address)
{
    AUTO_DATAGRAM struct datagram datagram = {0};
    pid_t tid = call->request->tid;
    struct msghdr message;
    int error = task_read(tid, address, &message, sizeof(message))
                    ?: read_datagram(&datagram, tid, &message);

    if (error)
        return error;
    if (!message.msg_name || !message.msg_namelen)
        return request_is_live(call->request) ? transmit(call->fd, &datagram, NULL) : -ESRCH;
    outcome answer = socket_call_read(call, (uintptr_t)message.msg_name, message.msg_namelen);

    if (answer != UNDECIDED)
        return answer < 0 ? answer : -EAFNOSUPPORT;
    return send_addressed(call, &datagram);
}

/* As the kernel does, it stops at an error, and reports that only for the first message. */
static int send_batch(struct socket_call *call, uint64_t first, size_t count)
{
    for (size_t done = 0; done < count; done++) {
        uint64_t entry = first + done * sizeof(struct mmsghdr);
        int sent = send_message(call, entry);

        if (sent >= 0 && request_is_live(call->request))
            sent = task_write(call->request->tid, entry + offsetof(struct mmsghdr, msg_len),
                              SPAN_OF(sent));
        if (sent < 0)
            return done ? (int)done : sent;
    }
    return (int)count;
}

outcome udp_send_messages(struct socket_call *call, size_t count)
{
    const struct request *request = call->request;
    uint64_t first = request_arg(request, 2);
    int result = request->call->value ? send_batch(call, first, count) : send_message(call, first);

    return close_and_answer(request, &call->fd, result);
}
