#include "launcher/doctor/host.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/git.h"
#include "common/release.h"
#include "launcher/doctor/probe.h"
#include "launcher/kernel/seccomp.h"
#include "launcher/kernel/yama.h"
#include "launcher/monitor/monitor.h"
#include "launcher/monitor/reap.h"
#include "launcher/monitor/sockets/listeners.h"
#include "launcher/monitor/task.h"

#define ERRATUM_DISCONNECTED_DIRECTORY (1 << 2)
#define GIT_TIMEOUT_MS 30000
#define LOWEST_GIT_MINOR 26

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

/* A seccomp profile may answer a call by killing the caller. */
static int in_child(int (*attempt)(void))
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        _exit(-attempt());
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return -errno;
    return WIFEXITED(status) ? -WEXITSTATUS(status) : -EPERM;
}

/* The monitor looks into its descendants, which Yama tells from other processes. */
static int on_child(int (*attempt)(pid_t child))
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    pid_t child = or_errno(fork());

    if (child == 0) {
        close(ends[1]);
        _exit(read(ends[0], &(char){0}, 1) < 0);
    }
    int error = child < 0 ? child : attempt(child);

    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    return error;
}

static void check_kernel(struct host_facts *host)
{
    struct utsname names = {0};

    uname(&names);
    host_add(host, "kernel", CHECK_OK, xformat("Linux %s on %s", names.release, names.machine),
             NULL);
}

static int try_landlock(void)
{
    struct landlock kernel;
    int error = landlock_probe(&kernel);
    int ruleset = error ?: landlock_ruleset(&kernel);

    return ruleset < 0 ? ruleset : landlock_enter(ruleset);
}

static void check_landlock(struct host_facts *host)
{
    const struct landlock *kernel = &host->kernel;
    int error = in_child(try_landlock) ?: landlock_probe(&host->kernel);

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

int try_seccomp_listener(void)
{
    static const struct sock_filter allow[] = {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    int error = or_errno(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    AUTO_CLOSE int listener = error ?: filter_enter(SPAN_OF(allow), flags);

    return listener < 0 ? listener : 0;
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
    int error = in_child(try_seccomp_listener);

    if (!error && is_filtered())
        host_add(host, "seccomp", CHECK_OK,
                 xstrdup("works, under another filter such as a container's profile"), NULL);
    else
        add_tried(host, "seccomp", error, seccomp_remedy(error));
}

static int trace_and_read(pid_t child)
{
    AUTO_CLOSE int pidfd = or_errno(syscall(SYS_pidfd_open, child, 0));
    char byte;

    if (pidfd < 0)
        return pidfd;
    return trace_seize(child) ?: task_read(child, (uintptr_t)MARK, &byte, sizeof(byte));
}

static int try_tracing(void)
{
    return on_child(trace_and_read);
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

static int copy_descriptor(pid_t child)
{
    AUTO_CLOSE int copy = task_copy_fd(child, STDERR_FILENO);

    return copy < 0 ? copy : 0;
}

static int try_copying(void)
{
    return on_child(copy_descriptor);
}

static int try_tcp_diag(void)
{
    struct socket_address address;
    AUTO_CLOSE int fd = open_loopback(SOCK_STREAM, &address);
    struct endpoint endpoint = {host_at(address_of(&address)), port_of(&address)};

    if (fd < 0)
        return fd;
    return listener_at(listeners_new(), &endpoint) == LISTENER_OUTSIDE ? 0 : -EPROTONOSUPPORT;
}

static void check_sockets(struct host_facts *host)
{
    int error = in_child(try_tcp_diag);

    host->has_sockets = add_tried(host, "pidfd_getfd", in_child(try_copying),
                                  "no run can use a socket or --net; in a container, allow "
                                  "pidfd_getfd (Docker: --cap-add SYS_PTRACE)");
    host->has_tcp_diag = !error;
    host_add(host, "tcp_diag", error ? CHECK_WARNING : CHECK_OK,
             xstrdup(error ? "does not show a listener on 127.0.0.1" : "works"),
             "a run cannot reach its own TCP servers or localhost:PORT; as root, run 'modprobe "
             "tcp_diag' and see that the loopback interface is up; a container must allow netlink");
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
             "a run's changes cannot be recorded; install git 2." TEXT_OF(
                 LOWEST_GIT_MINOR) " or later in /usr/bin or /usr/local/bin");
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
        add_tried(host, "ptrace", in_child(try_tracing), tracing_remedy());
        host->can_launch = !host_has_problem(host);
        check_sockets(host);
    }
    check_git(host);
}
