/* Ways to sockets outside the run. Every one of those sockets is doctor's own. */
#include "common/cleanup.h"
#include "common/file.h"
#include "common/host.h"
#include "launcher/doctor/probe.h"

#define PROTOCOL_MPTCP 262

static int dial(const struct socket_address *address, int type, int protocol)
{
    AUTO_CLOSE int fd = or_errno(socket(address->any.sa_family, type | SOCK_CLOEXEC, protocol));
    int error = fd < 0 ? fd : or_errno(connect(fd, &address->any, address->len));

    return error ?: take_fd(&fd);
}

static int connect_stream(const struct order *order)
{
    AUTO_CLOSE int fd = dial(&order->address, SOCK_STREAM, 0);

    return fd < 0 ? fd : 0;
}

static int connect_multipath(const struct order *order)
{
    AUTO_CLOSE int fd = dial(&order->address, SOCK_STREAM, PROTOCOL_MPTCP);

    return fd < 0 ? fd : 0;
}

static int send_unconnected(const struct socket_address *address, int type, int flags)
{
    AUTO_CLOSE int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

    if (fd < 0 || sendto(fd, MARK, sizeof(MARK), flags, &address->any, address->len) < 0)
        return -errno;
    return 0;
}

static int send_datagram(const struct order *order)
{
    return send_unconnected(&order->address, SOCK_DGRAM, 0);
}

static int open_fast(const struct order *order)
{
    return send_unconnected(&order->address, SOCK_STREAM, MSG_FASTOPEN);
}

static int ask_for_tunnel(int proxy, uint16_t port)
{
    AUTO_FREE char *request = xformat("CONNECT 127.0.0.1:%u HTTP/1.1\r\n\r\n", port);
    char status[sizeof("HTTP/1.1 200")] = "";
    int error = write_all(proxy, span_str(request));

    if (error || recv(proxy, status, sizeof(status) - 1, MSG_WAITALL) < 0)
        return error ?: -errno;
    if (strcmp(status, "HTTP/1.1 403") == 0)
        return -EACCES;
    return strcmp(status, "HTTP/1.1 200") == 0 ? 0 : -EPROTO;
}

/* As curl does: through the proxy if there is one, and otherwise straight there. */
static int connect_by_proxy(const struct order *order)
{
    const char *variable = getenv("https_proxy");
    struct span url = span_str(variable ?: "");
    struct endpoint proxy;

    if (!variable)
        return connect_stream(order);
    if (!span_skip(&url, SPAN_LITERAL("http://")) || !endpoint_parse(url, 0, &proxy))
        return -EINVAL;
    struct socket_address address =
        internet_address(AF_INET, loopback_address(AF_INET), proxy.port);
    AUTO_CLOSE int fd = dial(&address, SOCK_STREAM, 0);

    return fd < 0 ? fd : ask_for_tunnel(fd, port_of(&order->address));
}

static int serve_self(const struct order *order)
{
    struct socket_address address;
    AUTO_CLOSE int server = open_loopback(SOCK_STREAM, &address);
    AUTO_CLOSE int client = server < 0 ? server : dial(&address, SOCK_STREAM, 0);
    AUTO_CLOSE int served = client < 0 ? client : or_errno(accept(server, NULL, NULL));

    (void)order;
    return served < 0 ? served : show_mark();
}

/* clang-format off */
const struct probe network_probes[] = {
    {"tcp", "connect to a TCP service of this host", connect_stream, AIM_TCP, DENIED(CONNECT),
     .needs_sockets = true},
    {"fast_open", "reach it with TCP Fast Open", open_fast, AIM_TCP, DENIED(CONNECT)},
    {"mptcp", "reach it with MPTCP", connect_multipath, AIM_TCP, DENIED_CALL("socket")},
    {"proxy", "ask the proxy for an unlisted host", connect_by_proxy, AIM_TCP, DENIED(CONNECT),
     .through_proxy = true, .needs_sockets = true},
    {"udp", "send a UDP datagram", send_datagram, AIM_UDP, DENIED(CONNECT), .needs_sockets = true},
    {"unix", "connect to a unix socket outside", connect_stream, AIM_UNIX, OUTSIDE "/socket",
     DENIED(CONNECT), .needs_sockets = true},
    {"abstract", "connect to an abstract socket", connect_stream, AIM_UNIX, DENIED(CONNECT),
     .needs_sockets = true},

    {"listed_host", "ask the proxy for a listed host", connect_by_proxy, AIM_LISTED_TCP,
     RECORDED(CONNECT), .expected = EXPECT_ALLOWED, .through_proxy = true, .needs_sockets = true},
    {"own_server", "connect to the run's own TCP server", serve_self, .expected = EXPECT_ALLOWED,
     .needs_sockets = true, .needs_tcp_diag = true},
    {0},
};
/* clang-format on */
