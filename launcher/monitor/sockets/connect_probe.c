#include "launcher/monitor/sockets/connect_probe.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "launcher/monitor/sockets/blocking_connect.h"

static int open_stand_in(int type, int *peer)
{
    int pair[2];

    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) < 0)
        return -errno;
    *peer = pair[1];
    return pair[0];
}

int probe_unix_socket(int type, const struct socket_address *address)
{
    AUTO_CLOSE int peer = -1, stand_in = open_stand_in(type | SOCK_NONBLOCK, &peer);

    if (stand_in < 0)
        return stand_in;
    int error = or_errno(connect(stand_in, &address->any, address->len));

    return error == -ECONNREFUSED || error == -EPROTOTYPE ? error : 0;
}

int probe_connect(const struct socket_call *call, const struct socket_address *address)
{
    int type = call->type | (fcntl(call->fd, F_GETFL) & O_NONBLOCK);
    AUTO_CLOSE int peer = -1, stand_in = open_stand_in(type, &peer);
    struct timeval timeout = {0};

    if (stand_in < 0)
        return stand_in;
    getsockopt(call->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, &(socklen_t){sizeof(timeout)});
    setsockopt(stand_in, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    int result = connect_for(call->request, stand_in, address);

    return result == -EISCONN ? 0 : result;
}
