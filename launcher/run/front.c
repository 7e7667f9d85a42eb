#include "launcher/run/front.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/monitor/processes/reap.h"
#include "launcher/monitor/sockets/proxy_listener.h"
#include "launcher/run/finish.h"
#include "launcher/run/job.h"
#include "launcher/run/summary.h"
#include "launcher/run/supervise.h"
#include "launcher/signer/signer.h"
#include "launcher/state/home_lock.h"
#include "launcher/state/lease.h"
#include "launcher/state/space.h"
#include "launcher/status.h"

static int watch_signals(void)
{
    static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCONT};
    sigset_t set;

    sigemptyset(&set);
    FOR_EACH_IN_ARRAY(signal, forwarded)
        sigaddset(&set, *signal);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

/* Returns whether the signal was the user's Ctrl-C. */
static bool forward_signal(int signals, int socket, pid_t monitor)
{
    struct signalfd_siginfo info;

    if (read(signals, &info, sizeof(info)) != sizeof(info) || (pid_t)info.ssi_pid == monitor)
        return false;
    /* The terminal's signals reach the command too, but for a session leader's hangup. */
    if (info.ssi_code != SI_KERNEL || (info.ssi_signo == SIGHUP && getsid(0) == getpid()))
        job_send(socket, (int)info.ssi_signo);
    return info.ssi_code == SI_KERNEL && info.ssi_signo == SIGINT;
}

static void let_signal_in(int signal)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* Returns when the monitor's end of the socket closes, and says whether the user typed Ctrl-C. */
static bool stand_in(int signals, int socket, pid_t monitor)
{
    struct pollfd sources[] = {{.fd = signals, .events = POLLIN}, {.fd = socket, .events = POLLIN}};

    for (bool interrupted = false;;) {
        if (poll(sources, COUNT(sources), -1) <= 0)
            continue;
        if (sources[0].revents)
            interrupted |= forward_signal(signals, socket, monitor);
        if (!sources[1].revents)
            continue;
        int stop_signal = job_receive(socket);

        if (!stop_signal)
            return interrupted;
        let_signal_in(stop_signal);
    }
}

static pid_t fork_monitor(struct plan *plan)
{
    plan->has_log =
        mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return plan->has_log == MAP_FAILED ? -1 : fork();
}

/* If this fails, the monitor finds the socket closed, and starts nothing. */
static pid_t fork_signer(int socket)
{
    pid_t signer = fork();

    if (signer == 0)
        signer_main(socket);
    if (signer < 0)
        note("cannot start the signer: %m");
    close(socket);
    return signer;
}

/* The monitor may not have lived to clean up, or was interrupted before the run began. */
static int wait_for_monitor(const struct plan *plan, pid_t monitor, pid_t signer,
                            const pid_list *inherited)
{
    int status = W_EXITCODE(EXIT_LAUNCHER_FAILED, 0);

    TEMP_FAILURE_RETRY(waitpid(monitor, &status, 0));
    if (signer > 0 && kill(signer, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(signer, NULL, 0));
    int result = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_LAUNCHER_FAILED;

    if (result == EXIT_LAUNCHER_FAILED || !log_exists(plan)) {
        kill_children(inherited, NULL, NULL);
        remove_temporary(plan);
    }
    if (WIFSIGNALED(status))
        explain_killed_monitor(plan, WTERMSIG(status));
    return result;
}

static bool wrap_up(struct plan *plan, int status)
{
    remove_own_entries(plan);
    logins_end(&plan->logins, &plan->setup, plan->options->quiet);
    bool copied = copy_log(plan);

    print_summary(plan, copied, status);
    home_lock_touch();
    lease_end();
    announce_end(plan, *plan->has_log);
    return copied;
}

/* A script that shares the job stops at Ctrl-C only if its child dies of it. It sees 130 too. */
static void interrupt_calling_script(void)
{
    if (getpgrp() != getpid() && raise(SIGINT) == 0)
        let_signal_in(SIGINT);
}

int front_run(struct plan *plan)
{
    /* A shell that execs Enclos leaves it children that are no part of the run. */
    pid_list inherited = {0};
    int error = list_children(&inherited), signals = watch_signals(), ends[2], to_signer[2];
    pid_t front = getpid();

    if (error)
        die("cannot list child processes: %s; Enclos needs /proc, and CONFIG_PROC_CHILDREN",
            strerror(-error));
    error = lease_note_log(plan->log_path);
    if (error)
        fail_launch_on_write(lease_directory(), error);
    if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1L) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, to_signer) < 0)
        die("cannot set up the run: %m");
    pid_t monitor = fork_monitor(plan);

    if (monitor < 0)
        die("cannot start the monitor: %m");
    close(ends[monitor == 0 ? 0 : 1]);
    close(to_signer[monitor == 0 ? 0 : 1]);
    if (monitor == 0)
        supervise(plan, front, ends[1], to_signer[1]);
    release_standard_streams();
    descriptors_release(&plan->setup.rules);
    pid_t signer = fork_signer(to_signer[0]);

    if (plan->proxy_listener)
        proxy_listener_close(plan->proxy_listener);
    bool interrupted = stand_in(signals, ends[0], monitor);
    int status = wait_for_monitor(plan, monitor, signer, &inherited);

    if (!wrap_up(plan, status))
        return EXIT_LAUNCHER_FAILED;
    if (interrupted && status == 128 + SIGINT)
        interrupt_calling_script();
    return status;
}
