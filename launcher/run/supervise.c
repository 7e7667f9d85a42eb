#include "launcher/run/supervise.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "audit/format.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/fdpass.h"
#include "common/subprocess.h"
#include "launcher/kernel/question.h"
#include "launcher/live/control.h"
#include "launcher/monitor/code/code_cache.h"
#include "launcher/monitor/files/deputies.h"
#include "launcher/monitor/files/editors.h"
#include "launcher/monitor/files/judge_git_config.h"
#include "launcher/monitor/files/owned_objects.h"
#include "launcher/monitor/files/packages.h"
#include "launcher/monitor/files/secret_reads.h"
#include "launcher/monitor/processes/handover.h"
#include "launcher/monitor/sockets/aliases.h"
#include "launcher/monitor/sockets/blocking_connect.h"
#include "launcher/monitor/sockets/listeners.h"
#include "launcher/monitor/sockets/name_server.h"
#include "launcher/monitor/sockets/names.h"
#include "launcher/monitor/sockets/proxies.h"
#include "launcher/monitor/task/task.h"
#include "launcher/run/confine.h"
#include "launcher/run/finish.h"
#include "launcher/run/header.h"
#include "launcher/run/job.h"
#include "launcher/state/home_lock.h"
#include "launcher/state/lease.h"
#include "launcher/state/space.h"
#include "launcher/status.h"

#define CHECKPOINT_INTERVAL_MS 500
#define FRONT_DIED (-EOWNERDEAD)

struct supervisor {
    struct monitor monitor;
    struct job job;
    struct signing signing;
    struct signer_client signer;
    int command_socket;
};

static void fork_command(const struct plan *plan, struct supervisor *self)
{
    int ends[2];

    if (prctl(PR_SET_CHILD_SUBREAPER, 1L) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        die("cannot set up the monitor: %m");
    self->job.command = fork();
    if (self->job.command < 0)
        die("cannot start the command: %m");
    if (self->job.command == 0) {
        close(ends[0]);
        close(self->job.socket);
        close(self->signer.socket);
        confine_and_exec(plan, ends[1]);
    }
    close(ends[1]);
    self->command_socket = ends[0];
}

static void prepare_signing(const struct plan *plan, struct supervisor *self)
{
    self->signing = (struct signing){.key = &plan->setup.key,
                                     .directory = lease_directory(),
                                     .await = job_await,
                                     .context = &self->job};
    if (plan->setup.key.path)
        signing_prepare(&self->signing, &plan->signals.mask);
}

/* Its death makes the next step fail, whose advice would then mislead. */
static void stop_if_command_was_killed(const struct supervisor *self)
{
    struct task_status command;

    if (task_status(self->job.command, &command) == 0 && command.killed)
        die("the command's process was killed before it could start; nothing was run");
}

static noreturn void follow_failed_command(const struct supervisor *self)
{
    int status;

    /* Otherwise it has said why. */
    if (waitpid(self->job.command, &status, 0) > 0 && WIFSIGNALED(status))
        note("the command's process was killed before it could start; nothing was run");
    _exit(EXIT_LAUNCHER_FAILED);
}

static void attach_to_command(struct supervisor *self)
{
    self->monitor.listener = receive_fd(self->command_socket, &(char){0}, 1);
    if (self->monitor.listener == -EPIPE)
        follow_failed_command(self);
    if (self->monitor.listener < 0)
        die("cannot receive the seccomp listener: %s", strerror(-self->monitor.listener));
    int error = trace_seize(self->job.command);

    stop_if_command_was_killed(self);
    if (error)
        die("cannot trace the command: %s; Enclos needs kernel.yama.ptrace_scope at 0 or 1, and "
            "cannot itself run under a debugger or strace -f",
            strerror(-error));
    self->job.command_pidfd = (int)syscall(SYS_pidfd_open, self->job.command, 0);
    if (self->job.command_pidfd < 0)
        die("cannot watch the command: %m");
}

static void check_descriptor_copying(const struct supervisor *self)
{
    AUTO_CLOSE int sample = task_copy_fd(self->job.command, STDIN_FILENO);

    stop_if_command_was_killed(self);
    if (sample < 0)
        die("cannot make connections for the run: %s; a container must allow pidfd_getfd(2)",
            strerror(-sample));
}

static void start_network(struct supervisor *self)
{
    struct monitor *monitor = &self->monitor;
    size_t descriptors = blocking_connect_init();

    monitor->listeners = listeners_new();
    monitor->socket_names = socket_names_new();
    monitor->aliases = aliases_new(&monitor->hosts);
    monitor->name_server = name_server_new();
    if (monitor->proxy_listener || monitor->rules->sockets.len)
        check_descriptor_copying(self);
    int error = proxies_start(monitor, descriptors);

    if (error)
        die("cannot start the proxy: %s; nothing was run", strerror(-error));
}

static void start_confined_threads(struct plan *plan, struct monitor *monitor)
{
    if (monitor->rules->hidden)
        monitor->deputies = deputies_new(monitor->rules, monitor->kernel);
    monitor->observer = changes_observe(&plan->changes);
}

/* Signs fresh records, passes on the front's signals, and ends the run if the front dies. */
static void *keep_watch(void *context)
{
    struct supervisor *self = context;
    struct pollfd front = {.fd = self->job.socket, .events = POLLIN};

    for (;;) {
        recorder_checkpoint(self->monitor.recorder);
        if (poll(&front, 1, CHECKPOINT_INTERVAL_MS) <= 0)
            continue;
        int signal = job_receive(front.fd);

        if (!signal)
            break;
        job_forward(&self->job, signal);
    }
    recorder_fail(self->monitor.recorder, FRONT_DIED);
    return NULL;
}

static void offer_control(const struct plan *plan, struct monitor *monitor)
{
    static struct buf command, room;

    for (char **word = plan->options->command; *word; word++)
        word_add_str(&command, *word);
    int error = control_start(
        monitor, (struct run_identity){plan->id, plan->setup.workspace,
                                       secrets_mask(&plan->secrets, buf_span(&command), &room)});

    if (error)
        note("warning: 'enclos status' and 'enclos allow' cannot reach this run: %s",
             strerror(-error));
}

static void release_command(struct supervisor *self)
{
    pthread_t watcher;
    int error = notify_start(&self->monitor) ?: -pthread_create(&watcher, NULL, keep_watch, self);

    if (error)
        die("cannot start the monitor's threads: %s", strerror(-error));
    send(self->command_socket, "", 1, MSG_NOSIGNAL); /* If it has died, the tracer finds out. */
}

static void explain_unsealed(int error)
{
    if (error == FRONT_DIED)
        note("the launcher was killed, so the run was ended; its log is incomplete");
    else if (error == SIGNER_DIED)
        note("the signer was killed, so the run was ended; its log is incomplete");
    else if (error == -EFBIG)
        note("the run was ended, because its log reached the size limit (%zu MiB, or 'ulimit -f')",
             MAX_LOG_SIZE / MIB);
    else
        note("the run was ended, because its log could not be written: %s%s", strerror(-error),
             advice_on_space(error));
}

struct change_log {
    struct recorder *recorder;
    size_t count;
};

static void log_change(void *context, const struct protected_change *change)
{
    struct change_log *log = context;

    if (change->flagged_as) {
        record_flagged(log->recorder, change);
        return;
    }
    record_protected(log->recorder, change);
    log->count++;
}

static int close_log(struct plan *plan, struct supervisor *self, int status)
{
    struct recorder *recorder = self->monitor.recorder;
    struct change_log changes = {recorder, 0};

    changes_prepare_end(&plan->changes);
    /* Even a log that stays unsealed should tell of a planted hook. */
    protect_end(&plan->setup.before, log_change, &changes);
    if (job_is_abandoned(&self->job))
        recorder_fail(recorder, FRONT_DIED);
    if (changes.count && recorder_has_failed(recorder))
        warn_of_protected_changes();
    if (!recorder_has_failed(recorder))
        changes_end(&plan->changes, &(struct change_sink){record_change, record_skip, recorder});
    changes_close(&plan->changes);
    return recorder_close(recorder, status, plan->changes.work_tree);
}

static noreturn void finish(struct plan *plan, struct supervisor *self, int status)
{
    int error = close_log(plan, self, status);

    job_mirror_stop(&self->job, 0);
    if (error)
        explain_unsealed(error);
    bool is_safe = !error && flush_log(plan);

    owned_remove(self->monitor.owned);
    remove_temporary(plan);
    if (job_is_abandoned(&self->job)) {
        remove_own_entries(plan);
        logins_end(&plan->logins, &plan->setup, plan->options->quiet);
        copy_log(plan);
        home_lock_touch();
        lease_end();
    }
    _exit(is_safe ? shell_status(status) : EXIT_LAUNCHER_FAILED);
}

static void prepare_monitor(struct monitor *monitor, struct plan *plan)
{
    *monitor = (struct monitor){.kernel = &plan->kernel,
                                .rules = &plan->setup.rules,
                                .hosts = &plan->setup.rules.hosts,
                                .pins = &plan->pins,
                                .held = &plan->held,
                                .temporary = plan->temporary,
                                .proxy_listener = plan->proxy_listener,
                                .editors = editors_new(),
                                .git_configs = git_configs_new(&plan->setup.before),
                                .handovers = handovers_new(),
                                .owned = owned_new(),
                                .packages = packages_new(&plan->setup.carried),
                                .secret_reads = secret_reads_new(&plan->changes),
                                .code_cache = code_cache_new()};
}

void supervise(struct plan *plan, pid_t front, int socket, int signer_socket)
{
    /* Other threads use this until the process is gone. */
    static struct supervisor self;

    prepare_monitor(&self.monitor, plan);
    self.job = (struct job){.socket = socket, .front = front, .group = getpgrp()};
    self.signer.socket = signer_socket;
    unsigned facts = facts_of_streams(&plan->setup.rules) | facts_of_policy(&plan->setup.rules);

    fork_command(plan, &self);
    prepare_signing(plan, &self);
    job_leave(&self.job);
    release_standard_streams();
    descriptors_release(&plan->setup.rules);
    attach_to_command(&self);
    start_network(&self);
    start_confined_threads(plan, &self.monitor);
    facts |= (task_is_traced(self.job.command) ? IS_TRACED : 0) |
             (self.monitor.listener >= 0 ? IS_FILTERED : 0);
    /* Only now, as loading the key makes this process, and any child it forks, untraceable. */
    self.monitor.refusals =
        refusals_new(begin_log(plan, guarantees_from(facts), &self.signing, &self.signer));
    self.monitor.recorder = recorder_new(&self.signer, &plan->pins, &plan->secrets,
                                         self.monitor.refusals, self.job.command_pidfd);
    recorder_advise(self.monitor.recorder, plan->missing_profiles);
    offer_control(plan, &self.monitor);
    release_command(&self);

    struct command_hooks hooks = {self.job.command, &self.job, job_mirror_stop, job_delivers};

    finish(plan, &self, trace_run(&self.monitor, &hooks));
}
