#include "launcher/monitor/repair.h"

#include <errno.h>
#include <signal.h>

#include "launcher/monitor/remainder.h"
#include "launcher/monitor/request.h"
#include "launcher/monitor/task.h"

static struct transfer *transfer_of(const struct repairs *repairs, pid_t tid)
{
    FOR_EACH(transfer, &repairs->transfers)
        if (transfer->tid == tid)
            return transfer;
    return NULL;
}

void repair_forget(struct repairs *repairs, pid_t tid)
{
    struct transfer *transfer = transfer_of(repairs, tid);

    if (transfer)
        *transfer = repairs->transfers.at[--repairs->transfers.len];
}

void repair_abandon(struct repairs *repairs, pid_t tid)
{
    const struct transfer *transfer = transfer_of(repairs, tid);

    if (transfer)
        arch_return_from(tid, &transfer->call);
    repair_forget(repairs, tid);
}

static void begin_piece(struct transfer *transfer, const struct stopped_call *piece)
{
    transfer->piece_length = piece->args[PIECE_LENGTH];
    transfer->piece_has_begun = false;
    arch_make_call(transfer->tid, piece);
}

/* If another signal cuts the piece short, the stop for that signal decides how to go on. */
bool repair_step(struct repairs *repairs, pid_t tid)
{
    struct transfer *transfer = transfer_of(repairs, tid);
    struct stopped_call piece;

    if (!transfer)
        return false;
    if (!transfer->piece_has_begun) {
        transfer->piece_has_begun = true;
        return true;
    }
    int64_t moved = arch_get_call(tid, &piece) && piece.result > 0 ? piece.result : 0;

    transfer->call.result += moved;
    if ((uint64_t)moved == transfer->piece_length && next_piece(tid, &transfer->call, &piece)) {
        begin_piece(transfer, &piece);
        return true;
    }
    repair_abandon(repairs, tid);
    return false;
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

static void restart(pid_t tid, struct stopped_call call, int how)
{
    call.result = -how;
    arch_return_from(tid, &call);
}

bool repair_call(struct repairs *repairs, pid_t tid, int signal)
{
    struct transfer transfer = {.tid = tid};
    const struct stopped_call *call = &transfer.call;
    struct stopped_call piece;

    if (!arch_get_call(tid, &transfer.call))
        return false;
    if (call->result == -ERESTARTSYS && waited_only_for_monitor(repairs->monitor, tid, call))
        restart(tid, *call, ERESTARTNOINTR);
    /* The monitor ended it for this signal. Only here is a restart sure not to leak as an errno. */
    if (call->result == -EINTR && call->number == SYS_connect)
        restart(tid, *call, ERESTARTSYS);
    /* An interrupted close has closed its descriptor. */
    if (call->result == -EINTR && call->number != SYS_close && is_ignored(tid, signal))
        restart(tid, *call, ERESTARTNOHAND);
    /* SIGPIPE comes from the write itself, and would again. */
    if (signal == SIGPIPE || !next_piece(tid, call, &piece) || !is_ignored(tid, signal))
        return false;
    begin_piece(&transfer, &piece);
    VEC_PUSH(&repairs->transfers, transfer);
    return true;
}
