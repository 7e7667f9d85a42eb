#include "launcher/monitor/processes/syscall_restart.h"

#include <errno.h>
#include <signal.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/monitor/calls/request.h"
#include "launcher/monitor/task/task.h"
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define PIECE_LENGTH 2 /* the argument of a piece that has its length */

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

/*
 * Whether the call moved some of its bytes, and would have waited to move more. If so, the piece is
 * a call that moves the rest of the buffer that it had got to.
 */
static bool next_piece(pid_t tid, const struct stopped_call *call, struct stopped_call *piece)
{
    *piece = *call;
    piece->args[4] = piece->args[5] = 0; /* no address */
    return call->result > 0 && call->result < MAX_TRANSFER && aim(tid, call, piece) &&
           is_stream(tid, (int)call->args[0]);
}

static struct transfer *transfer_of(const struct restarts *restarts, pid_t tid)
{
    FOR_EACH(transfer, &restarts->transfers)
        if (transfer->tid == tid)
            return transfer;
    return NULL;
}

bool restart_follows(const struct restarts *restarts, pid_t tid)
{
    return transfer_of(restarts, tid) || signal_path_of(&restarts->paths, tid);
}

static void forget_transfer(struct restarts *restarts, pid_t tid)
{
    struct transfer *transfer = transfer_of(restarts, tid);

    if (transfer)
        *transfer = restarts->transfers.at[--restarts->transfers.len];
}

static void end_transfer(struct restarts *restarts, pid_t tid)
{
    const struct transfer *transfer = transfer_of(restarts, tid);

    if (transfer)
        arch_return_from(tid, &transfer->call);
    forget_transfer(restarts, tid);
}

void restart_forget(struct restarts *restarts, pid_t tid)
{
    forget_transfer(restarts, tid);
    signal_path_forget(&restarts->paths, tid);
}

void restart_abandon(struct restarts *restarts, pid_t tid)
{
    end_transfer(restarts, tid);
    signal_path_interrupt(&restarts->paths, tid);
}

static void begin_piece(struct transfer *transfer, const struct stopped_call *piece)
{
    transfer->piece_length = piece->args[PIECE_LENGTH];
    transfer->piece_has_begun = false;
    arch_make_call(transfer->tid, piece);
}

/* If another signal cuts the piece short, the stop for that signal decides how to go on. */
void restart_step(struct restarts *restarts, pid_t tid)
{
    struct transfer *transfer = transfer_of(restarts, tid);
    struct stopped_call piece;

    signal_path_step(&restarts->paths, tid);
    if (!transfer)
        return;
    if (!transfer->piece_has_begun) {
        transfer->piece_has_begun = true;
        return;
    }
    int64_t moved = arch_get_call(tid, &piece) && piece.result > 0 ? piece.result : 0;

    transfer->call.result += moved;
    if ((uint64_t)moved == transfer->piece_length && next_piece(tid, &transfer->call, &piece))
        begin_piece(transfer, &piece);
    else
        end_transfer(restarts, tid);
}

static bool is_ignored(pid_t tid, int signal)
{
    struct task_status status;

    return !signal || (!task_status(tid, &status) && (status.ignored & signal_bit(signal)));
}

static bool waited_only_for_monitor(struct monitor *monitor, pid_t tid,
                                    const struct stopped_call *call)
{
    struct request request = {.monitor = monitor, .tid = tid};

    memcpy(request.args, call->args, sizeof(request.args));
    request.call = find_call(monitor->rules, call->number, call->args);
    return request.call && !(request.call->may_block && request.call->may_block(&request));
}

static bool is_ended_by_monitor(const struct monitor *monitor, const struct stopped_call *call)
{
    const struct call *row = find_call(monitor->rules, call->number, call->args);

    return call->number == SYS_connect || (monitor->deputies && row && row->make);
}

/* How the call should start again if a signal is delivered, or 0 if the kernel has it right. */
static int restart_for_monitor(struct monitor *monitor, pid_t tid, const struct stopped_call *call)
{
    if (call->result == -ERESTARTSYS && waited_only_for_monitor(monitor, tid, call))
        return ERESTARTNOINTR;
    /* The monitor ended it for this signal. Only here is a restart sure not to leak as an errno. */
    return call->result == -EINTR && is_ended_by_monitor(monitor, call) ? ERESTARTSYS : 0;
}

/* If calls are settled early, restart_postpones() has dealt with handlers. */
static void restart(pid_t tid, struct stopped_call call, int how)
{
    call.result = -how;
    if (SETTLES_CALLS_EARLY)
        arch_make_call(tid, &call);
    else
        arch_return_from(tid, &call);
}

static bool get_call(const struct restarts *restarts, pid_t tid, struct stopped_call *call)
{
    const struct signal_path *path = signal_path_of(&restarts->paths, tid);

    return (!path || path->has_made_call) && arch_get_call(tid, call);
}

static bool is_caught(pid_t tid, int signal)
{
    struct task_status status;

    return !task_status(tid, &status) && (status.caught & signal_bit(signal));
}

static bool could_be_repaired(pid_t tid, const struct stopped_call *call)
{
    struct stopped_call piece;

    return call->result == -EINTR || call->result == -ERESTARTSYS ||
           call->result == -ERESTARTNOHAND || next_piece(tid, call, &piece);
}

/* An ignored signal may have had it start again. The handler must not be slept through. */
static void end_masked_wait(pid_t tid, struct stopped_call call)
{
    if (call.result != -ERESTARTSYS ||
        (call.number != SYS_epoll_pwait && call.number != SYS_epoll_pwait2))
        return;
    call.result = -EINTR;
    arch_return_from(tid, &call);
}

bool restart_postpones(struct restarts *restarts, pid_t tid, int signal)
{
    struct stopped_call call;

    if (!SETTLES_CALLS_EARLY)
        return false;
    bool is_in_call = get_call(restarts, tid, &call) && could_be_repaired(tid, &call);

    if (!(is_in_call || signal_path_of(&restarts->paths, tid)) || !is_caught(tid, signal))
        return false;
    int how = is_in_call ? restart_for_monitor(restarts->monitor, tid, &call) : 0;

    if (how) {
        call.result = -how;
        signal_path_replay(&restarts->paths, tid, &call);
        return true;
    }
    if (is_in_call)
        end_masked_wait(tid, call);
    signal_path_enter_handler(&restarts->paths, tid);
    return false;
}

void restart_call(struct restarts *restarts, pid_t tid, int signal)
{
    struct transfer transfer = {.tid = tid};
    const struct stopped_call *call = &transfer.call;
    struct stopped_call piece;

    if (!get_call(restarts, tid, &transfer.call))
        return;
    int how = restart_for_monitor(restarts->monitor, tid, call);

    /* An interrupted close has closed its descriptor. */
    if (call->result == -EINTR && call->number != SYS_close && is_ignored(tid, signal))
        how = ERESTARTNOHAND;
    if (how)
        restart(tid, *call, how);
    /* SIGPIPE comes from the write itself, and would again. */
    if (signal == SIGPIPE || !next_piece(tid, call, &piece) || !is_ignored(tid, signal))
        return;
    begin_piece(&transfer, &piece);
    VEC_PUSH(&restarts->transfers, transfer);
}
