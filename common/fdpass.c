#include "common/fdpass.h"

#include <string.h>
#include <sys/socket.h>

#include "common/cleanup.h"

struct envelope {
    struct msghdr message;
    struct iovec payload;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *prepare(struct envelope *envelope, struct span message)
{
    *envelope = (struct envelope){.payload = {(void *)message.data, message.len}};
    envelope->message = (struct msghdr){
        .msg_iov = &envelope->payload,
        .msg_iovlen = 1,
        .msg_control = envelope->control,
        .msg_controllen = sizeof(envelope->control),
    };
    return (struct cmsghdr *)envelope->control;
}

int send_fd(int socket, int fd, struct span message)
{
    struct envelope envelope;
    struct cmsghdr *control = prepare(&envelope, message);

    control->cmsg_len = CMSG_LEN(sizeof(fd));
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), &fd, sizeof(fd));
    return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int receive_fd(int socket, void *message, size_t size)
{
    struct envelope envelope;
    const struct cmsghdr *control = prepare(&envelope, span_at(message, size));
    int fd;

    if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC)) < 0)
        return -errno;
    if (envelope.message.msg_flags & MSG_CTRUNC)
        return -EMFILE;
    if (control->cmsg_type != SCM_RIGHTS || control->cmsg_len != CMSG_LEN(sizeof(fd)))
        return -EPIPE;
    memcpy(&fd, CMSG_DATA(control), sizeof(fd));
    return fd;
}
