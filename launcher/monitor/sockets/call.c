#include "launcher/monitor/sockets/call.h"

#include <fcntl.h>
#include <linux/netlink.h>

#include "common/cleanup.h"
#include "launcher/monitor/sockets/listeners.h"
#include "launcher/monitor/task/task.h"

#define NAME_START offsetof(struct sockaddr_un, sun_path)
#define SHORTEST_IPV6 offsetof(struct sockaddr_in6, sin6_scope_id)

enum socket_kind kind_of_socket(int family, int type, int protocol)
{
    bool is_internet = family == AF_INET || family == AF_INET6;

    if (is_internet && type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP))
        return SOCKET_TCP;
    if (is_internet && type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP))
        return SOCKET_UDP;
    if (family == AF_NETLINK && protocol == NETLINK_ROUTE)
        return SOCKET_ROUTES;
    return family == AF_UNIX ? SOCKET_UNIX : SOCKET_OTHER;
}

outcome socket_call_take(struct socket_call *call)
{
    call->fd = task_copy_fd(call->request->tid, (int)request_arg(call->request, 1));
    if (call->fd == -EPERM)
        return deny_call(call->request, EACCES, REASON_SOCKET_UNREADABLE);
    if (call->fd < 0 || !request_is_live(call->request))
        return call->fd < 0 ? call->fd : -ESRCH;
    call->family = socket_option(call->fd, SOL_SOCKET, SO_DOMAIN);
    call->type = socket_option(call->fd, SOL_SOCKET, SO_TYPE);
    call->kind =
        kind_of_socket(call->family, call->type, socket_option(call->fd, SOL_SOCKET, SO_PROTOCOL));
    if (call->kind == SOCKET_UDP && !listeners_include(call->request->monitor->listeners, call->fd))
        call->kind = SOCKET_OTHER;
    return call->family < 0 ? call->family : UNDECIDED;
}

bool has_path(const struct socket_address *address)
{
    return address->any.sa_family == AF_UNIX && address->local.sun_path[0];
}

struct socket_address address_of_file(int fd)
{
    struct socket_address address = {.local.sun_family = AF_UNIX, .len = sizeof(address.local)};
    struct fd_link link = fd_link(fd);

    memcpy(address.local.sun_path, link.path, strlen(link.path) + 1);
    return address;
}

struct socket_address checked_address(const struct socket_call *call)
{
    return has_path(&call->address) ? address_of_file(call->file.fd) : call->address;
}

void add_abstract_name(struct buf *out, const struct socket_address *address)
{
    buf_add_byte(out, '@');
    if (address->len > NAME_START + 1)
        buf_add(out, span_at(address->bytes + NAME_START + 1, address->len - NAME_START - 1));
}

/* Fails as the kernel would if the path leads nowhere: a missing socket is no denial. */
static outcome find_file(struct socket_call *call)
{
    struct path_search search = {.op = call->op, .monitor_acts = true};
    struct lookup lookup = {
        .tid = call->request->tid,
        .dirfd = AT_FDCWD,
        .path = call->address.bytes + NAME_START,
        .how = call->op == ENCLOG__DENY__OP__BIND ? FIND_ENTRY | FIND_MAY_BE_MISSING : 0,
    };
    int error = resolve(&lookup, &call->file);

    buf_add_str(&call->target, call->file.path);
    return error ? answer_to_failed_search(call->request, search, &call->file, error) : UNDECIDED;
}

static outcome name_target(struct socket_call *call)
{
    const struct socket_address *address = &call->address;
    int family = address->any.sa_family;

    if (address->len < sizeof(address->any.sa_family) ||
        (family == AF_UNIX && address->len > sizeof(address->local)) ||
        (family == AF_INET && address->len < sizeof(address->ipv4)) ||
        (family == AF_INET6 && address->len < SHORTEST_IPV6))
        return -EINVAL;
    if (has_path(address))
        return find_file(call);
    if (family == AF_INET || family == AF_INET6) {
        call->endpoint = (struct endpoint){host_at(address_of(address)), port_of(address)};
        if (call->op != ENCLOG__DENY__OP__BIND)
            call->endpoint.host = as_destination(call->endpoint.host);
        buf_add_str(&call->target, endpoint_text(&call->endpoint).text);
    } else if (family == AF_UNIX) {
        add_abstract_name(&call->target, address);
    } else {
        buf_format(&call->target, "address family %d", family);
    }
    return UNDECIDED;
}

outcome socket_call_read(struct socket_call *call, uint64_t address, uint64_t len)
{
    object_close(&call->file);
    buf_truncate(&call->target, 0);
    call->address = (struct socket_address){.bytes = {0}, .len = (socklen_t)len};
    if (call->address.len > sizeof(struct sockaddr_storage))
        return -EINVAL;
    int error = task_read(call->request->tid, address, &call->address, call->address.len);

    return error ?: name_target(call);
}

void socket_call_end(struct socket_call *call)
{
    close_fd(&call->fd);
    object_close(&call->file);
    buf_free(&call->target);
}

bool tie_to_loopback(int fd)
{
    set_socket_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, LOOPBACK_INDEX);
    return socket_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX) == LOOPBACK_INDEX;
}

outcome refuse_socket_call(const struct socket_call *call, enum reason reason)
{
    return deny(
        call->request, EACCES,
        (struct denial){.op = call->op, .target = buf_span(&call->target), .reason = reason});
}
