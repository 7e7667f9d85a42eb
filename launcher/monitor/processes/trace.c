/* The second channel: ptrace stops for fork, exec, exit and signals, not for ordinary calls. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "launcher/monitor/code/image.h"
#include "launcher/monitor/files/editors.h"
#include "launcher/monitor/files/observe.h"
#include "launcher/monitor/files/packages.h"
#include "launcher/monitor/files/secret_reads.h"
#include "launcher/monitor/processes/handover.h"
#include "launcher/monitor/processes/reap.h"
#include "launcher/monitor/processes/syscall_restart.h"
#include "launcher/monitor/sockets/proxies.h"
#include "launcher/monitor/task/task.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define GRACE_MS 500 /* between SIGTERM and SIGKILL for what outlives the command */

struct tracer {
    struct monitor *monitor;
    const struct command_hooks *command;
    struct restarts restarts;
    bool has_started; /* the command */
};

int trace_seize(pid_t command)
{
    long options = PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACESYSGOOD;

    return or_errno(ptrace(PTRACE_SEIZE, command, NULL, options));
}

/* A request fails only if the thread has been killed, which wait reports next. */
static void resume(struct tracer *tracer, pid_t tid, enum __ptrace_request how, int signal)
{
    if (how == PTRACE_CONT && restart_follows(&tracer->restarts, tid))
        how = PTRACE_SYSCALL;
    /* A debugger must not get a thread with the registers of a restarted call. */
    if (how == PTRACE_SYSCALL || !handover_release(tracer->monitor, tid, signal))
        ptrace(how, tid, NULL, (long)signal);
}

static void repair_and_resume(struct tracer *tracer, pid_t tid, int signal)
{
    if (handover_is_due(tracer->monitor, tid))
        restart_forget(&tracer->restarts, tid);
    else
        restart_call(&tracer->restarts, tid, signal);
    resume(tracer, tid, PTRACE_CONT, signal);
}

static bool is_delivered(const struct command_hooks *command, pid_t tid)
{
    siginfo_t info;

    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) < 0 || info.si_code != SI_USER ||
        task_process(tid) != command->pid)
        return true;
    return command->signalled(command->context, info.si_signo, info.si_pid);
}

static void on_signal_stop(struct tracer *tracer, pid_t tid, int signal)
{
    if (arch_takes_signal(tid, signal))
        repair_and_resume(tracer, tid, 0);
    else if (restart_postpones(&tracer->restarts, tid, signal))
        resume(tracer, tid, PTRACE_SYSCALL, signal);
    else
        repair_and_resume(tracer, tid, is_delivered(tracer->command, tid) ? signal : 0);
}

/* Any stop uses up the interruption that a handover waits for, so it is made again. */
static void on_syscall_stop(struct tracer *tracer, pid_t tid)
{
    restart_step(&tracer->restarts, tid);
    if (restart_follows(&tracer->restarts, tid) && handover_is_due(tracer->monitor, tid))
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    resume(tracer, tid, PTRACE_CONT, 0);
}

/* SIGTRAP marks a new thread, an interruption by the monitor, or a SIGCONT to the process. */
static void on_group_stop(struct tracer *tracer, pid_t tid, int signal)
{
    const struct command_hooks *command = tracer->command;

    if (signal == SIGTRAP)
        repair_and_resume(tracer, tid, 0);
    else
        resume(tracer, tid, PTRACE_LISTEN, 0);
    if (tid == command->pid)
        command->stopped(command->context, signal == SIGTRAP ? 0 : signal);
}

static void on_exec_stop(struct tracer *tracer, pid_t pid)
{
    unsigned long former;

    if (tracer->monitor->deputies && ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former) == 0 &&
        (pid_t)former != pid)
        editors_note_new_id(tracer->monitor->editors, (pid_t)former, pid);
    restart_forget(&tracer->restarts, pid);
    if (!admit_stopped_exec(tracer->monitor, pid)) {
        kill(pid, SIGKILL);
        return;
    }
    if (!tracer->has_started)
        observe_inherited(tracer->monitor, pid);
    tracer->has_started = true;
    resume(tracer, pid, PTRACE_CONT, 0);
}

static void on_fork_stop(struct tracer *tracer, pid_t tid)
{
    unsigned long child;

    if (ptrace(PTRACE_GETEVENTMSG, tid, NULL, &child) == 0)
        editors_note_child(tracer->monitor->editors, tid, (pid_t)child);
    resume(tracer, tid, PTRACE_CONT, 0);
}

static void on_ptrace_stop(struct tracer *tracer, pid_t tid, int status)
{
    int event = status >> 16, signal = WSTOPSIG(status);

    if (event == PTRACE_EVENT_EXEC) {
        on_exec_stop(tracer, tid);
    } else if (signal == SYSCALL_STOP) {
        on_syscall_stop(tracer, tid);
    } else {
        restart_abandon(&tracer->restarts, tid);
        if (event == PTRACE_EVENT_STOP)
            on_group_stop(tracer, tid, signal);
        else if (event)
            on_fork_stop(tracer, tid);
        else
            on_signal_stop(tracer, tid, signal);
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

/* Returns the next thread of the run that has stopped or ended, or negative errno. */
static pid_t wait_for_thread(struct monitor *monitor, int *status)
{
    if (!monitor->rules->debug)
        return or_errno(TEMP_FAILURE_RETRY(waitpid(-1, status, __WALL | __WNOTHREAD)));
    /* A debugger can keep the death of the command from this process. */
    while (!recorder_has_failed(monitor->recorder)) {
        handovers_serve(monitor);
        pid_t pid = or_errno(waitpid(-1, status, __WALL | __WNOTHREAD | WNOHANG));

        if (pid)
            return pid;
        await_sigchld();
    }
    return -ECANCELED;
}

static void on_wait(struct tracer *tracer, pid_t pid, int status)
{
    if (WIFSTOPPED(status)) {
        on_ptrace_stop(tracer, pid, status);
        return;
    }
    restart_forget(&tracer->restarts, pid);
    editors_note_exit(tracer->monitor->editors, pid);
    secret_reads_note_exit(tracer->monitor->secret_reads, pid);
    packages_note_exit(tracer->monitor, pid);
    record_exit(tracer->monitor->recorder, pid, status);
}

/* SIGKILL would leave lock files behind. What runs meanwhile is judged and logged as ever. */
static void let_the_rest_end(struct tracer *tracer)
{
    uint64_t deadline = deadline_in(GRACE_MS);
    bool waits = !recorder_has_failed(tracer->monitor->recorder) && ask_descendants_to_end();

    for (int status; waits && milliseconds_until(deadline);) {
        pid_t pid = waitpid(-1, &status, __WALL | __WNOTHREAD | WNOHANG);

        if (pid > 0)
            on_wait(tracer, pid, status);
        else if (pid == 0)
            await_sigchld();
        waits = pid >= 0 && !recorder_has_failed(tracer->monitor->recorder);
    }
}

int trace_run(struct monitor *monitor, const struct command_hooks *command)
{
    struct tracer tracer = {monitor, command, .restarts.monitor = monitor};
    int status = 0;

    for (bool ended = false; !ended;) {
        pid_t pid = wait_for_thread(monitor, &status);

        if (pid < 0)
            recorder_fail(monitor->recorder, pid);
        else
            on_wait(&tracer, pid, status);
        ended = pid < 0 || (pid == command->pid && !WIFSTOPPED(status));
    }
    let_the_rest_end(&tracer);
    /* The proxy is another thread's child, so this does not kill it. */
    proxies_stop(monitor->proxies);
    kill_children(&(pid_list){0}, on_wait_while_ending, monitor);
    proxies_wait(monitor->proxies);
    free(tracer.restarts.transfers.at);
    free(tracer.restarts.paths.at);
    return status;
}
