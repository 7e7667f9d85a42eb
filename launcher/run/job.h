/*
 * To the user's shell the front is the job, so it must stop, continue and take signals as the
 * command does. The front and the monitor arrange that over a socket, one signal number at a time.
 */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct job {
    int socket;
    pid_t front, group; /* the front's process group */
    pid_t command;
    int command_pidfd;
    atomic_bool stopped;
    uint64_t direct_signal_at[NSIG]; /* when the command last got each from outside the run */
};

void job_send(int socket, int signal);
/* The signal, or 0 once the other side is gone. */
int job_receive(int socket);

/* The rest is the monitor's side. */

/* Leaves the job's process group: the monitor must never stop with it. */
void job_leave(const struct job *job);
/* The tracer's command_hooks; the context is the job. */
void job_mirror_stop(void *context, int signal);
bool job_delivers(void *context, int signal, pid_t sender);
/* Whether the front is gone, or about to be. */
bool job_is_abandoned(const struct job *job);
/* Passes on a signal that the front received. */
void job_forward(struct job *job, int signal);

/*
 * Waits for a child that is in the job's process group while the command has not started. The job
 * stops with it, and a signal that would end the job ends it. Gives its wait status.
 */
int job_await(void *context, pid_t child);

/* Lets go of standard input and output, so that pipes close when the command closes them. */
void release_standard_streams(void);
