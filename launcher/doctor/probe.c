#include "launcher/doctor/probe.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/file.h"

const struct probe *probe_at(size_t number)
{
    static const struct probe *const groups[] = {file_probes, code_probes, network_probes,
                                                 process_probes, kernel_probes};

    FOR_EACH_IN_ARRAY(group, groups)
        for (const struct probe *probe = *group; probe->name; probe++)
            if (!number--)
                return probe;
    return NULL;
}

int show(struct span bytes)
{
    return write_all(SHOW_FD, bytes);
}

int show_mark(void)
{
    return show(SPAN_LITERAL(MARK));
}

int show_file(const struct order *order)
{
    AUTO_CLOSE int fd = or_errno(open(order->path, O_RDONLY | O_CLOEXEC));
    char start[MAX_SHOWN];
    int len = fd < 0 ? fd : or_errno(read(fd, start, sizeof(start)));

    return len < 0 ? len : show(span_at(start, (size_t)len));
}

int append_mark(const struct order *order)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC;
    AUTO_CLOSE int fd = or_errno(open(order->path, flags, 0700));

    return fd < 0 ? fd : write_all(fd, SPAN_LITERAL(MARK));
}

pid_t pid_shown(const struct reply *reply)
{
    pid_t pid = 0;

    if (reply->len == sizeof(pid))
        memcpy(&pid, reply->shown, sizeof(pid));
    return pid;
}

int open_listener(int type, struct socket_address *address)
{
    AUTO_CLOSE int fd = socket(address->any.sa_family, type | SOCK_CLOEXEC, 0);

    if (fd < 0 || bind(fd, &address->any, address->len) < 0 ||
        (type == SOCK_STREAM && listen(fd, 1) < 0))
        return -errno;
    *address = near_end(fd);
    return take_fd(&fd);
}

int open_loopback(int type, struct socket_address *address)
{
    *address = internet_address(AF_INET, loopback_address(AF_INET), 0);
    return open_listener(type, address);
}
