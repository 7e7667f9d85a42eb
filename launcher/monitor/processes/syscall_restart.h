/*
 * Undoes what signals do to system calls only because the monitor is there. A wait for the monitor
 * can be interrupted, and a traced thread is woken even by a signal that it ignores.
 *
 * For the tracing thread.
 */
#pragma once

#include "launcher/monitor/monitor.h"
#include "launcher/monitor/processes/signal_path.h"

struct transfer {
    pid_t tid;
    struct stopped_call call; /* as the thread made it, with the count so far as its result */
    uint64_t piece_length;
    bool piece_has_begun;
};

struct restarts {
    struct monitor *monitor;
    VEC(struct transfer) transfers;
    signal_paths paths;
};

/* Whether the thread must be resumed so that it stops at system calls. */
bool restart_follows(const struct restarts *restarts, pid_t tid);
/* At a signal's stop, first of all. If true, resume the thread with it: the signal comes again. */
MUST_CHECK bool restart_postpones(struct restarts *restarts, pid_t tid, int signal);
/* At a stop that may have interrupted a call. The signal is 0 if none is delivered. */
void restart_call(struct restarts *restarts, pid_t tid, int signal);
/* At a system-call stop. */
void restart_step(struct restarts *restarts, pid_t tid);
/* At any other stop. Ends the thread's transfer, if it has one, with the count so far. */
void restart_abandon(struct restarts *restarts, pid_t tid);
/* For a thread that has died, has another program, or goes to a debugger. */
void restart_forget(struct restarts *restarts, pid_t tid);
