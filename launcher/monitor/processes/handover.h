/*
 * A thread has one tracer, so the monitor lets go of it before a debugger's call continues. Only
 * the tracing thread can do that, and only while the target is stopped.
 */
#pragma once

#include "launcher/monitor/calls/request.h"

/* On the tracing thread, which must wait for SIGCHLD whenever it has nothing to do. */
struct handovers *handovers_new(void);

/* From a judge. Returns its answer; the call is continued once the target is free. */
outcome handover_ask(const struct request *request, pid_t target, pid_t debugger);

/* The rest is for the tracing thread. */

/* Stops the targets, and answers the calls whose targets are free or gone. */
void handovers_serve(struct monitor *monitor);
bool handover_is_due(const struct monitor *monitor, pid_t tid);
/* If the stopped thread is a target: logs that, lets it go on with the signal, and returns true. */
MUST_CHECK bool handover_release(struct monitor *monitor, pid_t tid, int signal);
