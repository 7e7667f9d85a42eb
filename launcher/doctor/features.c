#include "launcher/doctor/features.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "landlock/landlock.h"
#include "launcher/doctor/probe.h"
#include "launcher/kernel/seccomp.h"
#include "launcher/monitor/monitor.h"
#include "launcher/monitor/sockets/listeners.h"
#include "launcher/monitor/task/task.h"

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

static int enter_landlock(void)
{
    struct landlock kernel;
    int error = landlock_probe(&kernel);
    int ruleset = error ?: landlock_ruleset(&kernel);

    return ruleset < 0 ? ruleset : landlock_enter(ruleset);
}

int install_listener(void)
{
    static const struct sock_filter allow[] = {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    int error = or_errno(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    AUTO_CLOSE int listener = error ?: filter_enter(SPAN_OF(allow), flags);

    return listener < 0 ? listener : 0;
}

static int trace_and_read(pid_t child)
{
    AUTO_CLOSE int pidfd = or_errno(syscall(SYS_pidfd_open, child, 0));
    char byte;

    if (pidfd < 0)
        return pidfd;
    return trace_seize(child) ?: task_read(child, (uintptr_t)MARK, &byte, sizeof(byte));
}

static int trace_child(void)
{
    return on_child(trace_and_read);
}

static int copy_descriptor(pid_t child)
{
    AUTO_CLOSE int copy = task_copy_fd(child, STDERR_FILENO);

    return copy < 0 ? copy : 0;
}

static int copy_from_child(void)
{
    return on_child(copy_descriptor);
}

static int find_own_socket(int type, uint8_t protocol)
{
    struct socket_address address;
    AUTO_CLOSE int fd = open_loopback(type, &address);
    struct endpoint endpoint = {host_at(address_of(&address)), port_of(&address)};

    if (fd < 0)
        return fd;
    return listener_at(listeners_new(), protocol, &endpoint) == LISTENER_OUTSIDE ? 0
                                                                                 : -EPROTONOSUPPORT;
}

static int find_own_listener(void)
{
    return find_own_socket(SOCK_STREAM, IPPROTO_TCP);
}

static int find_own_udp_socket(void)
{
    return find_own_socket(SOCK_DGRAM, IPPROTO_UDP);
}

int try_feature(enum feature feature)
{
    static int (*const attempts[])(void) = {
        [FEATURE_LANDLOCK] = enter_landlock,    [FEATURE_SECCOMP] = install_listener,
        [FEATURE_PTRACE] = trace_child,         [FEATURE_PIDFD_GETFD] = copy_from_child,
        [FEATURE_TCP_DIAG] = find_own_listener, [FEATURE_UDP_DIAG] = find_own_udp_socket,
    };

    return in_child(attempts[feature]);
}
