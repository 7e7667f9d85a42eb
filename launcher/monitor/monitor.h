/*
 * Landlock enforces, but tells an unprivileged user nothing. The monitor learns what happens
 * through two channels: seccomp notification for calls that may be refused, and ptrace for exec and
 * exit.
 */
#pragma once

#include "launcher/monitor/recorder.h"
#include "launcher/pin/pins.h"
#include "launcher/policy/rules.h"

struct monitor {
    const struct landlock *kernel;
    const struct rules *rules;
    struct pins *pins;
    struct recorder *recorder;
    int listener;
};

/* These return negative errno on failure. */

/* In the command's process: installs the filter, and returns its listener. */
MUST_CHECK int filter_install(void);

/* Starts the threads that answer notifications. They end with the process. */
MUST_CHECK int notify_start(struct monitor *monitor);

/* Traces the process and all its descendants, and has them killed if this process dies. */
MUST_CHECK int trace_seize(pid_t command);

/* Told the signal that stopped the command, or 0 when it continues. */
typedef void stop_fn(void *context, int signal);

/* On the main thread: serves ptrace until the command ends, kills the rest, returns its wait
 * status. */
MUST_CHECK int trace_run(struct monitor *monitor, pid_t command, stop_fn *on_stop, void *context);
