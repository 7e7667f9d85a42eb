/* The second channel: ptrace stops for fork, exec, exit and signals, never for ordinary calls. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "launcher/monitor/image.h"
#include "launcher/monitor/judges.h"
#include "launcher/monitor/reap.h"
#include "launcher/monitor/task.h"

int trace_seize(pid_t command)
{
    long options = PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;

    return or_errno(ptrace(PTRACE_SEIZE, command, NULL, options));
}

/* This and the other requests fail only if the thread has been killed, which wait reports next. */
static void resume(pid_t tid, int signal)
{
    ptrace(PTRACE_CONT, tid, NULL, (long)signal);
}

/* A signal ends the wait for the monitor with EINTR, which such a call would never return. */
static void hide_wait_for_monitor(struct monitor *monitor, pid_t tid)
{
    struct request request = {.monitor = monitor, .tid = tid};
    struct stopped_call stopped;

    if (!arch_interrupted_call(tid, &stopped))
        return;
    memcpy(request.args, stopped.args, sizeof(request.args));
    request.call = find_call(stopped.number, stopped.args);
    if (request.call && !may_really_block(&request))
        arch_restart_call(tid);
}

static bool is_delivered(const struct command_hooks *command, pid_t tid)
{
    struct task_status status;
    siginfo_t info;

    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) < 0 || info.si_code != SI_USER ||
        task_status(tid, &status) || status.process != command->pid)
        return true;
    return command->signalled(command->context, info.si_signo, info.si_pid);
}

/* SIGTRAP marks a new thread, or the end of a stop by a signal. */
static void on_group_stop(const struct command_hooks *command, pid_t tid, int signal)
{
    if (signal == SIGTRAP)
        resume(tid, 0);
    else
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
    if (tid == command->pid)
        command->stopped(command->context, signal == SIGTRAP ? 0 : signal);
}

static void on_ptrace_stop(struct monitor *monitor, const struct command_hooks *command, pid_t tid,
                           int status)
{
    switch (status >> 16) {
    case 0:
        hide_wait_for_monitor(monitor, tid);
        resume(tid, is_delivered(command, tid) ? WSTOPSIG(status) : 0);
        return;
    case PTRACE_EVENT_STOP:
        on_group_stop(command, tid, WSTOPSIG(status));
        return;
    case PTRACE_EVENT_EXEC:
        if (admit_image(monitor, tid))
            resume(tid, 0);
        else
            kill(tid, SIGKILL);
        return;
    default:
        resume(tid, 0);
    }
}

static void on_wait_while_ending(void *context, pid_t pid, int status)
{
    const struct monitor *monitor = context;

    if (WIFSTOPPED(status))
        kill(pid, SIGKILL);
    else
        record_exit(monitor->recorder, pid, status);
}

int trace_run(struct monitor *monitor, const struct command_hooks *command)
{
    int status = 0;

    for (bool ended = false; !ended;) {
        pid_t pid = (pid_t)TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL));

        if (pid < 0)
            recorder_fail(monitor->recorder, -errno);
        else if (WIFSTOPPED(status))
            on_ptrace_stop(monitor, command, pid, status);
        else
            record_exit(monitor->recorder, pid, status);
        ended = pid < 0 || (pid == command->pid && !WIFSTOPPED(status));
    }
    kill_children(&(pid_list){0}, on_wait_while_ending, monitor);
    return status;
}
