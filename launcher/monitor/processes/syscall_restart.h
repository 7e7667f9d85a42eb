/*
 * Undoes what signals do to system calls only because the monitor is there. A wait for the monitor
 * can be interrupted, and a traced thread is woken even by a signal that it ignores.
 *
 * For the tracing thread. Where a function returns true, the thread is finishing a transfer, and
 * must be resumed so that it stops at system calls.
 */
#pragma once

#include "launcher/monitor/monitor.h"
#include "launcher/monitor/task/arch.h"

struct transfer {
    pid_t tid;
    struct stopped_call call; /* as the thread made it, with the count so far as its result */
    uint64_t piece_length;
    bool piece_has_begun;
};

struct restarts {
    struct monitor *monitor;
    VEC(struct transfer) transfers;
};

/* At a stop that may have interrupted a call. The signal is 0 if none is delivered. */
MUST_CHECK bool restart_call(struct restarts *restarts, pid_t tid, int signal);
/* At a system-call stop. */
MUST_CHECK bool restart_step(struct restarts *restarts, pid_t tid);
/* Ends the thread's transfer, if it has one, with the count so far. */
void restart_abandon(struct restarts *restarts, pid_t tid);
/* For a thread that has died, or has another program. */
void restart_forget(struct restarts *restarts, pid_t tid);
