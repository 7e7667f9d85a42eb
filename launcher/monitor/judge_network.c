/*
 * A run has no network. Only sockets that can do nothing without connect, bind or listen may be
 * made, and those calls never continue, so this holds where Landlock has no network rights.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/un.h>

#include "common/cleanup.h"
#include "launcher/monitor/judges.h"
#include "launcher/monitor/task.h"

const char no_network[] = "a run has no network, and no sockets but connected pairs";

union address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_un local;
    char bytes[sizeof(struct sockaddr_storage) + 1]; /* so that a path always ends */
};

static bool is_inert(const struct landlock *kernel, int family, int type, int protocol)
{
    if (family == AF_INET || family == AF_INET6)
        return type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP);
    /* A datagram can be sent to any named socket, and only ABI 9 stops that. */
    return family == AF_UNIX &&
           (type == SOCK_STREAM || type == SOCK_SEQPACKET || (kernel->fs & FS_RESOLVE_UNIX));
}

int judge_socket(const struct request *request)
{
    int type = (int)request_arg(request, 2) & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (is_inert(request->monitor->kernel, (int)request_arg(request, 1), type,
                 (int)request_arg(request, 3)))
        return CONTINUE;
    return deny_call(request, EACCES, no_network);
}

static void add_internet_address(struct buf *out, const union address *address)
{
    char host[INET6_ADDRSTRLEN] = "";

    if (address->any.sa_family == AF_INET)
        buf_format(out, "%s:%u", inet_ntop(AF_INET, &address->ipv4.sin_addr, host, sizeof(host)),
                   ntohs(address->ipv4.sin_port));
    else
        buf_format(out, "[%s]:%u",
                   inet_ntop(AF_INET6, &address->ipv6.sin6_addr, host, sizeof(host)),
                   ntohs(address->ipv6.sin6_port));
}

/* Fails as the kernel would if the path leads nowhere: a missing socket is no denial. */
static int add_socket_path(struct buf *out, pid_t tid, const char *path, Enclog__Deny__Op op)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct lookup lookup = {.tid = tid,
                            .dirfd = AT_FDCWD,
                            .path = path,
                            .how = op == ENCLOG__DENY__OP__BIND ? FIND_MAY_BE_MISSING : 0};
    int error = resolve(&lookup, &object);

    buf_add_str(out, object.path);
    return error == OUTSIDE_PROCESS ? 0 : error;
}

static int add_address(struct buf *out, const struct request *request, Enclog__Deny__Op op,
                       uint64_t at, uint32_t len)
{
    const size_t name_start = offsetof(struct sockaddr_un, sun_path);
    union address address = {.bytes = {0}};
    int error = len < sizeof(address.bytes) ? task_read(request->tid, at, &address, len) : -EINVAL;

    if (error)
        return error;
    if (address.any.sa_family == AF_INET || address.any.sa_family == AF_INET6) {
        add_internet_address(out, &address);
    } else if (address.any.sa_family != AF_UNIX) {
        buf_format(out, "address family %u", address.any.sa_family);
    } else if (address.local.sun_path[0]) {
        return add_socket_path(out, request->tid, address.bytes + name_start, op);
    } else {
        buf_add_byte(out, '@');
        if (len > name_start + 1)
            buf_add(out, span_at(address.bytes + name_start + 1, len - name_start - 1));
    }
    return 0;
}

static int refuse_address(const struct request *request, Enclog__Deny__Op op, uint64_t at,
                          uint64_t len)
{
    AUTO_BUF struct buf target = {0};
    int error = add_address(&target, request, op, at, (uint32_t)len);
    struct denial denial = {.op = op, .target = buf_span(&target), .reason = no_network};

    return error ?: deny(request, EACCES, denial);
}

int judge_connect(const struct request *request)
{
    return refuse_address(request, ENCLOG__DENY__OP__CONNECT, request_value(request, 0),
                          request_value(request, 1));
}

int judge_bind(const struct request *request)
{
    return refuse_address(request, ENCLOG__DENY__OP__BIND, request_value(request, 0),
                          request_value(request, 1));
}

/* The address is in memory. Where datagram sockets can be made at all, Landlock is the barrier. */
int judge_messages(const struct request *request)
{
    uint32_t count = request->call->value ? (uint32_t)request_value(request, 0) : 1;

    for (size_t i = 0; i < count && i < IOV_MAX; i++) {
        struct msghdr message;

        if (task_read(request->tid, request_arg(request, 2) + i * sizeof(struct mmsghdr), &message,
                      sizeof(message)))
            return i ? CONTINUE : -EFAULT;
        if (message.msg_name && message.msg_namelen)
            return refuse_address(request, ENCLOG__DENY__OP__CONNECT, (uintptr_t)message.msg_name,
                                  message.msg_namelen);
    }
    return CONTINUE;
}

bool send_may_block(const struct request *request)
{
    if (request_flags(request) & MSG_DONTWAIT)
        return false;
    AUTO_CLOSE int fd = task_copy_fd(request->tid, (int)request_arg(request, 1));

    return fd < 0 || (!(fcntl(fd, F_GETFL) & O_NONBLOCK) &&
                      poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0);
}
