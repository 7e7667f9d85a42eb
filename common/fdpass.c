#include "common/fdpass.h"

#include <sys/socket.h>

#include "common/cleanup.h"

struct envelope {
    struct msghdr message;
    struct iovec payload;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_PASSED_FDS * sizeof(int))];
};

static struct cmsghdr *prepare(struct envelope *envelope, struct span message, size_t count)
{
    *envelope = (struct envelope){.payload = {(void *)message.data, message.len}};
    envelope->message = (struct msghdr){
        .msg_iov = &envelope->payload,
        .msg_iovlen = 1,
        .msg_control = envelope->control,
        .msg_controllen = CMSG_SPACE(count * sizeof(int)),
    };
    return (struct cmsghdr *)envelope->control;
}

int send_fds(int socket, struct span message, const int fds[MAX_PASSED_FDS])
{
    struct envelope envelope;
    size_t count = 0;

    while (count < MAX_PASSED_FDS && fds[count] >= 0)
        count++;
    struct cmsghdr *control = prepare(&envelope, message, count);

    control->cmsg_len = CMSG_LEN(count * sizeof(int));
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), fds, count * sizeof(int));
    return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int receive_fds(int socket, void *message, size_t size, int fds[MAX_PASSED_FDS])
{
    struct envelope envelope;
    const struct cmsghdr *control = prepare(&envelope, span_at(message, size), MAX_PASSED_FDS);
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC));

    for (size_t i = 0; i < MAX_PASSED_FDS; i++)
        fds[i] = -1;
    if (got <= 0)
        return got ? -errno : -EPIPE;
    if (control->cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(control), control->cmsg_len - CMSG_LEN(0));
    if (fds[0] >= 0 && !(envelope.message.msg_flags & MSG_CTRUNC))
        return 0;
    for (size_t i = 0; i < MAX_PASSED_FDS; i++)
        close_fd(&fds[i]);
    return -EMFILE;
}

int send_fd(int socket, int fd)
{
    return send_fds(socket, SPAN_LITERAL("."), (int[]){fd, -1});
}

int receive_fd(int socket)
{
    int fds[MAX_PASSED_FDS];
    char byte;

    return receive_fds(socket, &byte, 1, fds) ?: fds[0];
}
