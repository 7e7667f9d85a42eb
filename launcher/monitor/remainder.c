#include "launcher/monitor/remainder.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/monitor/task.h"

#define MAX_TRANSFER 0x7ffff000 /* of one call: the kernel's limit */

static bool aim_at(struct stopped_call *piece, uint64_t address, uint64_t len, uint64_t done)
{
    piece->args[1] = address + done;
    piece->args[PIECE_LENGTH] = len - done;
    return done < len;
}

static bool aim_in_vector(pid_t tid, struct stopped_call *piece, uint64_t address, uint64_t count,
                          uint64_t done)
{
    struct iovec vector[IOV_MAX];

    if (count > IOV_MAX || task_read(tid, address, vector, count * sizeof(*vector)))
        return false;
    for (size_t i = 0; i < count; done -= vector[i++].iov_len)
        if (aim_at(piece, (uintptr_t)vector[i].iov_base, vector[i].iov_len, done))
            return true;
    return false;
}

/* Its address and control data went with the first bytes. */
static bool aim_in_message(pid_t tid, const struct stopped_call *call, struct stopped_call *piece)
{
    struct msghdr message;

    piece->args[3] = call->args[2];
    return !task_read(tid, call->args[1], &message, sizeof(message)) &&
           aim_in_vector(tid, piece, (uintptr_t)message.msg_iov, message.msg_iovlen,
                         (uint64_t)call->result);
}

static bool aim(pid_t tid, const struct stopped_call *call, struct stopped_call *piece)
{
    const uint64_t *args = call->args, done = (uint64_t)call->result;

    switch (call->number) {
    case SYS_recvfrom:
        return (args[3] & (MSG_WAITALL | MSG_PEEK | MSG_OOB)) == MSG_WAITALL &&
               aim_at(piece, args[1], args[2], done);
    case SYS_write:
    case SYS_sendto:
        return aim_at(piece, args[1], args[2], done);
    case SYS_writev:
        piece->number = SYS_write;
        return aim_in_vector(tid, piece, args[1], args[2], done);
    case SYS_sendmsg:
        piece->number = SYS_sendto;
        return aim_in_message(tid, call, piece);
    default:
        return false;
    }
}

static bool is_stream_socket(int fd)
{
    char protocol[32] = "";

    getxattr(fd_link(fd).path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
    return strncmp(protocol, "TCP", 3) == 0 || strcmp(protocol, "UNIX-STREAM") == 0;
}

/* A short count means something else for a regular file, and for a datagram. */
static bool is_stream(pid_t tid, int number)
{
    AUTO_CLOSE int fd = task_open_fd(tid, number);
    struct stat st;

    return fd >= 0 && fstat(fd, &st) == 0 &&
           (S_ISFIFO(st.st_mode) || S_ISCHR(st.st_mode) || is_stream_socket(fd));
}

bool next_piece(pid_t tid, const struct stopped_call *call, struct stopped_call *piece)
{
    *piece = *call;
    piece->args[4] = piece->args[5] = 0; /* no address */
    return call->result > 0 && call->result < MAX_TRANSFER && aim(tid, call, piece) &&
           is_stream(tid, (int)call->args[0]);
}
