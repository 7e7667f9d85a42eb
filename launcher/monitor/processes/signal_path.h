/*
 * For processors with SETTLES_CALLS_EARLY. There, the result of an interrupted call cannot be
 * changed at the signal's stop, and a return from a handler looks like a return from a call. So
 * the tracer follows a thread, call by call, from such a signal until its handler has returned.
 */
#pragma once

#include "common/alloc.h"
#include "launcher/monitor/task/arch.h"

struct signal_path {
    pid_t tid;
    enum {
        PATH_BEFORE_STAND_IN,
        PATH_IN_STAND_IN,
        PATH_FOLLOWED
    } stage;
    struct stopped_call call; /* with the result that it is to have */
    uint64_t blocked;         /* the thread's own signal mask */
    unsigned handlers, calls_left;
    bool has_made_call; /* since it entered or left a handler */
};

typedef VEC(struct signal_path) signal_paths;

/*
 * At a signal's stop: blocks the signal, and has the thread make a call that does nothing. On the
 * way out of that one, the kernel takes this call's result, and the signal comes again.
 */
void signal_path_replay(signal_paths *paths, pid_t tid, const struct stopped_call *call);
/* A handler is about to run, and may return to a call. */
void signal_path_enter_handler(signal_paths *paths, pid_t tid);
/* At a system-call stop. */
void signal_path_step(signal_paths *paths, pid_t tid);
/* At any other stop. It leaves a replay that has not ended. */
void signal_path_interrupt(signal_paths *paths, pid_t tid);
void signal_path_forget(signal_paths *paths, pid_t tid);

/* NULL unless the thread must stop at system calls. */
struct signal_path *signal_path_of(const signal_paths *paths, pid_t tid);
