/* The proxy parses what the run and the network send, so it is confined too. */
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "landlock/landlock.h"
#include "launcher/kernel/seccomp.h"
#include "launcher/net/dns.h"
#include "launcher/net/proxy.h"

/* The resolver's configuration and modules. */
static const char *const readable[] = {
    "/etc", "/etc/hosts", RESOLV_CONF, "/usr", "/lib", "/lib64", "/nix/store", "/gnu/store",
};

/* The daemons that those modules ask. */
static const char *const resolvers[] = {
    "/run/avahi-daemon",
    "/run/nscd",
    "/run/systemd/resolve",
    "/var/lib/sss/pipes",
};

/* The rest fail with ENOSYS. None of these runs a program, changes a file or aims at a process. */
static const char calls[] =
    "access bind brk clock_gettime clock_nanosleep clone close connect dup2 dup3 epoll_create1 "
    "epoll_ctl epoll_pwait epoll_wait exit exit_group faccessat fcntl fstat futex getegid geteuid "
    "getgid getpeername getpid getrandom getsockname getsockopt gettid gettimeofday getuid lseek "
    "madvise mmap mprotect mremap munmap newfstatat open openat pause poll ppoll pread64 read "
    "readlink readlinkat readv recvfrom recvmsg restart_syscall rseq rt_sigaction rt_sigprocmask "
    "rt_sigreturn sched_yield sendmmsg sendmsg sendto set_robust_list setsockopt shutdown "
    "sigaltstack socket stat statx timerfd_create timerfd_settime uname write writev";

/* Only for a proxy that holds a login, to renew it. */
static const char login_calls[] = "flock fsync linkat renameat unlinkat";

static int allow_logins(const struct landlock *kernel, int ruleset, const struct held *held)
{
    int error = 0;

    FOR_EACH(login, &held->credentials) {
        AUTO_FREE char *directory = login->file ? path_parent(login->file) : NULL;

        if (directory)
            error = error
                        ?: landlock_allow_path(kernel, ruleset, directory,
                                               FS_READ_FILE | FS_WRITE_FILE | FS_MAKE_REG |
                                                   FS_REMOVE_FILE);
    }
    return error;
}

static int allow_files(const struct landlock *kernel, int ruleset)
{
    /* It is often a link, to a file that gets replaced when the network changes. */
    AUTO_FREE char *settings = realpath(RESOLV_CONF, NULL);
    int error = 0;

    if (settings && path_climb(settings) && strcmp(settings, "/") != 0)
        error = landlock_allow_path(kernel, ruleset, settings, FS_READ_FILE);
    FOR_EACH_IN_ARRAY(path, readable)
        error = error ?: landlock_allow_path(kernel, ruleset, *path, FS_READ_FILE);
    FOR_EACH_IN_ARRAY(path, resolvers)
        error =
            error ?: landlock_allow_path(kernel, ruleset, *path, FS_READ_FILE | FS_RESOLVE_UNIX);
    return error;
}

static int allow_ports(const struct landlock *kernel, int ruleset, const struct proxy *proxy)
{
    const uint16_t others[] = {DNS_PORT, proxy->upstreams.for_tunnels.endpoint.port,
                               proxy->upstreams.for_requests.endpoint.port};
    int error = 0;

    FOR_EACH_IN_ARRAY(port, others)
        error = error ?: landlock_allow_port(kernel, ruleset, *port);
    FOR_EACH(rule, &proxy->hosts)
        error = error ?: landlock_allow_port(kernel, ruleset, rule->pattern.endpoint.port);
    return error;
}

static int enter_landlock(const struct proxy *proxy)
{
    struct landlock kernel;
    int error = landlock_probe(&kernel);

    if (error)
        return error;
    /* UDP stays open: the resolver needs it, also to sort addresses. */
    kernel.net &= NET_BIND_TCP | NET_CONNECT_TCP;
    AUTO_CLOSE int ruleset = landlock_ruleset(&kernel);

    if (ruleset < 0)
        return ruleset;
    error = allow_files(&kernel, ruleset) ?: allow_ports(&kernel, ruleset, proxy);
    error = error ?: allow_logins(&kernel, ruleset, &proxy->held);
    return error ?: landlock_enter(ruleset);
}

static int enter_filter(const struct held *held)
{
    static const uint64_t controls[] = {FIONREAD, TIOCOUTQ};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int error = filter ? filter_add_named(filter, SCMP_ACT_ALLOW, calls) : -ENOMEM;

    /* The logins come first. */
    if (held->credentials.len && held->credentials.at[0].file)
        error = error ?: filter_add_named(filter, SCMP_ACT_ALLOW, login_calls);
    FOR_EACH_IN_ARRAY(control, controls)
        if (!error)
            error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1,
                                     SCMP_A1(SCMP_CMP_EQ, *control, 0));
    error = error ?: seccomp_load(filter);
    seccomp_release(filter);
    return error;
}

void proxy_confine(const struct proxy *proxy)
{
    int error = enter_landlock(proxy) ?: enter_filter(&proxy->held);

    if (error)
        die("cannot confine the proxy: %s", strerror(-error));
}
