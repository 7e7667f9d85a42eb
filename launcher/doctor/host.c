#include "launcher/doctor/host.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "common/cleanup.h"
#include "common/git.h"
#include "common/release.h"
#include "launcher/doctor/features.h"
#include "launcher/kernel/yama.h"
#include "launcher/monitor/processes/reap.h"
#include "launcher/monitor/task/task.h"

#define ERRATUM_DISCONNECTED_DIRECTORY (1 << 2)
#define GIT_TIMEOUT_MS 30000
#define LOWEST_GIT_MINOR 26
#define LOWEST_GIT "2." TEXT_OF(LOWEST_GIT_MINOR)

void host_add(struct host_facts *host, const char *name, enum gravity gravity, char *found,
              const char *remedy)
{
    VEC_PUSH(&host->checks, (struct check){name, gravity, found, gravity ? remedy : NULL});
}

bool host_has_problem(const struct host_facts *host)
{
    FOR_EACH(check, &host->checks)
        if (check->gravity == CHECK_PROBLEM)
            return true;
    return false;
}

/* Returns whether the feature works. */
static bool add_tried(struct host_facts *host, const char *name, int error, const char *remedy)
{
    host_add(host, name, error ? CHECK_PROBLEM : CHECK_OK,
             error ? xformat("fails: %s", strerror(-error)) : xstrdup("works"), remedy);
    return !error;
}

static void check_kernel(struct host_facts *host)
{
    struct utsname names = {0};

    uname(&names);
    host_add(host, "kernel", CHECK_OK, xformat("Linux %s on %s", names.release, names.machine),
             NULL);
}

static void check_landlock(struct host_facts *host)
{
    const struct landlock *kernel = &host->kernel;
    int error = try_feature(FEATURE_LANDLOCK) ?: landlock_probe(&host->kernel);

    if (error) {
        add_tried(host, "landlock", error, landlock_advice(error));
        return;
    }
    char *found =
        xformat("ABI %d%s, errata 0x%x", kernel->abi,
                kernel->cap ? " (capped by " CAP_VARIABLE ")" : "", (unsigned)kernel->errata);

    if (kernel->abi < LOWEST_ABI)
        host_add(host, "landlock", CHECK_PROBLEM, found,
                 "Enclos needs ABI " TEXT_OF(LOWEST_ABI) "; use Linux 5.19 or later");
    else
        host_add(host, "landlock",
                 kernel->errata & ERRATUM_DISCONNECTED_DIRECTORY ? CHECK_OK : CHECK_WARNING, found,
                 "the kernel reports no fix for erratum 3 (CVE-2025-68736), which can widen rights "
                 "in a directory that was moved out of a bind mount; update the kernel");
}

/* Returns whether it lets a process trace its children. */
static bool check_yama(struct host_facts *host)
{
    int scope = yama_scope();
    const char *obstacle = yama_obstacle(scope);

    host_add(host, "yama", obstacle ? CHECK_PROBLEM : CHECK_OK,
             scope < 0 ? xstrdup("not in this kernel") : xformat("ptrace_scope is %d", scope),
             obstacle);
    return !obstacle;
}

static bool is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

static const char *seccomp_remedy(int error)
{
    if (error == -EBUSY)
        return "another program already supervises this one through a seccomp listener, as some "
               "containers and WSL2 with mirrored networking do; start Enclos outside it";
    if (error != -EINVAL && is_filtered())
        return "a seccomp profile refuses it; in a container, allow seccomp(2)";
    return "use Linux 5.19 or later, built with CONFIG_SECCOMP_FILTER";
}

static void check_seccomp(struct host_facts *host)
{
    int error = try_feature(FEATURE_SECCOMP);

    if (!error && is_filtered())
        host_add(host, "seccomp", CHECK_OK,
                 xstrdup("works, under another filter such as a container's profile"), NULL);
    else
        add_tried(host, "seccomp", error, seccomp_remedy(error));
}

static pid_t own_tracer(void)
{
    struct task_status status;

    return task_status(getpid(), &status) ? 0 : status.tracer;
}

static const char *tracing_remedy(void)
{
    if (own_tracer())
        return "a process has one tracer; start Enclos outside the debugger or strace -f";
    if (is_filtered())
        return "a seccomp profile may refuse it; in a container, allow ptrace, process_vm_readv "
               "and pidfd_open (Docker: --cap-add SYS_PTRACE)";
    return "a security module may refuse it; in AppArmor or SELinux (deny_ptrace), allow Enclos to "
           "trace its children";
}

static void check_proc(struct host_facts *host)
{
    pid_list children = {0};

    add_tried(host, "proc", list_children(&children),
              "the monitor cannot list a run's processes; mount /proc, and use a kernel built with "
              "CONFIG_PROC_CHILDREN");
    free(children.at);
}

static void check_sockets(struct host_facts *host)
{
    int error = try_feature(FEATURE_TCP_DIAG);

    host->has_sockets = add_tried(host, "pidfd_getfd", try_feature(FEATURE_PIDFD_GETFD),
                                  "no run can use a socket or --net; in a container, allow "
                                  "pidfd_getfd (Docker: --cap-add SYS_PTRACE)");
    host->has_tcp_diag = !error;
    host_add(host, "tcp_diag", error ? CHECK_WARNING : CHECK_OK,
             xstrdup(error ? "does not show a listener on 127.0.0.1" : "works"),
             "a run cannot reach its own TCP servers or localhost:PORT; as root, run 'modprobe "
             "tcp_diag' and see that the loopback interface is up; a container must allow netlink");
}

static void check_udp(struct host_facts *host)
{
    int error = try_feature(FEATURE_UDP_DIAG);
    const char *state = landlock_confines_udp(&host->kernel)
                            ? "works; a run has UDP among its own programs"
                            : "works; UDP among a run's own programs needs --udp";

    host_add(host, "udp_diag", error ? CHECK_WARNING : CHECK_OK,
             xstrdup(error ? "does not show a UDP socket on 127.0.0.1" : state),
             "a run's programs cannot send each other UDP; as root, run 'modprobe udp_diag'");
}

static void check_git(struct host_facts *host)
{
    struct git git = {.limits = {.timeout_ms = GIT_TIMEOUT_MS, .limit = KIB}};
    AUTO_BUF struct buf answer = {0};
    int result = git_ask(&git, WORDS("version"), &answer);
    struct span version = result ? span_str(git_failure(&git, result)) : buf_span(&answer);

    span_skip(&version, SPAN_LITERAL("git version "));
    bool is_recent = release_is_reached(&(struct release){{2, LOWEST_GIT_MINOR}}, version);

    host_add(host, "git", !result && is_recent ? CHECK_OK : CHECK_WARNING,
             xmemdup(version.data, version.len),
             "a run's changes cannot be recorded; install git " LOWEST_GIT
             " or later in /usr/bin or /usr/local/bin");
    git_free(&git);
}

static bool is_inside_run(void)
{
    AUTO_BUF struct buf name = {0};
    pid_t tracer = own_tracer();

    return tracer && is_filtered() && !task_read_file(tracer, "comm", KIB, &name) &&
           span_is(buf_span(&name), "enclos\n");
}

void host_examine(struct host_facts *host)
{
    *host = (struct host_facts){0};
    check_kernel(host);
    /* The other checks would only add denials to that run's log. */
    if (is_inside_run()) {
        host_add(host, "nesting", CHECK_PROBLEM, xstrdup("this is inside a run of Enclos"),
                 "runs cannot nest; start doctor outside the run");
        return;
    }
    check_landlock(host);
    check_seccomp(host);
    check_proc(host);
    /* Or these would fail too, and send the user the wrong way. */
    if (check_yama(host)) {
        add_tried(host, "ptrace", try_feature(FEATURE_PTRACE), tracing_remedy());
        host->can_launch = !host_has_problem(host);
        check_sockets(host);
        check_udp(host);
    }
    check_git(host);
}
