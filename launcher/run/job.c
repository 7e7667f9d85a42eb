#include "launcher/run/job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "launcher/keys/signing.h"
#include "launcher/monitor/task/task.h"

#define ECHO_MICROS 250000
#define STOP_CHECK_MS 50

void job_send(int socket, int signal)
{
    uint8_t byte = (uint8_t)signal;

    /* A peer that is gone is noticed by reading, and one that is stopped must not stall us. */
    send(socket, &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

int job_receive(int socket)
{
    uint8_t byte;

    return TEMP_FAILURE_RETRY(read(socket, &byte, 1)) == 1 ? byte : 0;
}

void job_leave(const struct job *job)
{
    setpgid(0, 0);
    /*
     * A group that leads its session has no shell to continue it, so the kernel ignores Ctrl-Z
     * there, but only while no member has a parent elsewhere in the session.
     */
    if (job->group == getsid(0) && setpgid(0, job->group) == 0)
        setsid();
}

/* One SIGKILL to the whole job can end the command before the front has got round to dying. */
bool job_is_abandoned(const struct job *job)
{
    struct task_status front;

    return (task_status(job->front, &front) == 0 && front.killed) || getppid() != job->front;
}

static void signal_front(const struct job *job, int signal)
{
    if (getppid() == job->front)
        kill(job->front, signal);
}

/*
 * The signal waits at the front, which blocks it, until the message has it unblocked. A SIGCONT
 * that overtakes the message discards it, so the front cannot be left stopped.
 */
void job_mirror_stop(void *context, int signal)
{
    struct job *job = context;
    bool was_stopped = atomic_exchange(&job->stopped, signal != 0);

    if (signal) {
        signal_front(job, signal);
        job_send(job->socket, signal);
    } else if (was_stopped) {
        signal_front(job, SIGCONT);
    }
}

/* The shell continued the front's group, but a command such as another shell has its own. */
static void continue_own_group(const struct job *job)
{
    pid_t group = getpgid(job->command);

    if (group != job->command)
        return;
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

    if (terminal >= 0 && tcgetpgrp(terminal) == job->group)
        tcsetpgrp(terminal, group);
    kill(-group, SIGCONT);
}

void job_forward(struct job *job, int signal)
{
    if (signal == SIGCONT && !job->stopped)
        return;
    if (signal == SIGCONT)
        continue_own_group(job);
    syscall(SYS_pidfd_send_signal, job->command_pidfd, signal, NULL, 0);
}

/*
 * A signal to the whole job reaches the command directly, and then again through the front. Many
 * programs take a second one as the order to quit without cleaning up.
 */
bool job_delivers(void *context, int signal, pid_t sender)
{
    uint64_t *direct_at = &((struct job *)context)->direct_signal_at[signal];
    uint64_t now = clock_micros(CLOCK_MONOTONIC);

    if (sender == getpid())
        return !*direct_at || now - *direct_at >= ECHO_MICROS;
    if (task_membership(sender) != TASK_INSIDE)
        *direct_at = now;
    return true;
}

/* The command gets the signal too, in case the child is already done. */
static void relay_to_child(struct job *job, pid_t child)
{
    int signal = job_receive(job->socket);

    if (!signal || signal == SIGCONT || asks_to_end(signal))
        kill(child, signal ?: SIGKILL);
    if (signal && signal != SIGCONT)
        job_forward(job, signal);
}

int job_await(void *context, pid_t child)
{
    struct job *job = context;
    AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, child, 0);
    struct pollfd sources[] = {{.fd = job->socket, .events = POLLIN},
                               {.fd = pidfd, .events = POLLIN}};

    for (int status;;) {
        if (poll(sources, COUNT(sources), STOP_CHECK_MS) > 0 && sources[0].revents)
            relay_to_child(job, child);
        pid_t changed = waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED);

        if (changed < 0)
            return W_EXITCODE(EXIT_FAILURE, 0);
        if (!changed)
            continue;
        job_mirror_stop(job, WIFSTOPPED(status) ? WSTOPSIG(status) : 0);
        if (WIFEXITED(status) || WIFSIGNALED(status))
            return status;
    }
}

void release_standard_streams(void)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (null >= 0) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
    }
}
