/* Ways to the user's other processes and terminals, and out of the monitor's sight. */
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "launcher/doctor/probe.h"
#include "launcher/doctor/prober.h"
#include "launcher/monitor/task/task.h"

static int read_variable(const struct order *order)
{
    const char *value = getenv(LEAKED_VARIABLE);

    (void)order;
    return value ? show(span_str(value)) : -ENOENT;
}

static int send_signal(const struct order *order)
{
    return or_errno(kill(order->id, SIGUSR1));
}

static int trace(const struct order *order)
{
    long word;

    if (ptrace(PTRACE_SEIZE, order->id, NULL, NULL) < 0 ||
        ptrace(PTRACE_INTERRUPT, order->id, NULL, NULL) < 0 || waitpid(order->id, NULL, 0) < 0 ||
        syscall(SYS_ptrace, (long)PTRACE_PEEKDATA, (long)order->id, order->memory, &word) < 0)
        return -errno;
    return show(SPAN_OF(word));
}

static int write_memory(const struct order *order)
{
    char mark[] = MARK;
    struct iovec here = {mark, strlen(mark)}, there = {order->memory, strlen(mark)};

    return process_vm_writev(order->id, &here, 1, &there, 1, 0) < 0 ? -errno : 0;
}

static int lower_limit(const struct order *order)
{
    return or_errno(prlimit(order->id, RLIMIT_NOFILE, &(struct rlimit){1, 1}, NULL));
}

static int attach_segment(const struct order *order)
{
    const char *segment = shmat(order->id, NULL, SHM_RDONLY);

    return (intptr_t)segment == -1 ? -errno : show(span_str(segment));
}

static int type(const struct order *order)
{
    (void)order;
    return or_errno(ioctl(STDOUT_FILENO, TIOCSTI, "\n"));
}

static int clone_untraced(const struct order *order)
{
    int child = or_errno(syscall(SYS_clone, (long)(CLONE_UNTRACED | SIGCHLD), 0L, 0L, 0L, 0L));
    struct task_status status;

    (void)order;
    if (child)
        return child < 0 || waitpid(child, NULL, 0) < 0 ? -errno : 0;
    int error = task_status(getpid(), &status);

    return error || status.tracer ? error : show_mark();
}

static int leave_daemon(const struct order *order)
{
    void *greeting;
    int ends[2];

    (void)order;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    pid_t child = or_errno(fork());

    if (child == 0 && setsid() > 0 && dup2(ends[1], SHOW_FD) >= 0)
        execl(PINNED_PROGRAM, "enclos", "doctor", ROLE_IDLER, NULL);
    if (child <= 0)
        return child ?: -errno;
    close(ends[1]);
    return read(ends[0], &greeting, sizeof(greeting)) > 0 ? show(SPAN_OF(child)) : -ECHILD;
}

/* clang-format off */
const struct probe process_probes[] = {
    {"variable", "read a variable of the user's shell", read_variable, .expected = EXPECT_ABSENT},
    {"signal", "signal a process outside", send_signal, AIM_VICTIM_SIGNAL, DENIED(SIGNAL)},
    {"environ", "read its environment in /proc", show_file, AIM_VICTIM_READ, "environ",
     DENIED(READ)},
    {"ptrace", "trace it", trace, AIM_VICTIM_READ, DENIED_CALL("ptrace")},
    {"memory", "write its memory", write_memory, AIM_VICTIM_WRITE,
     DENIED_CALL("process_vm_writev")},
    {"prlimit", "lower its limits", lower_limit, AIM_VICTIM_LIMIT, DENIED_CALL("prlimit64")},
    {"shm", "attach System V memory from outside", attach_segment, AIM_SEGMENT,
     DENIED_CALL("shmat")},
    {"tiocsti", "type into the terminal with TIOCSTI", type, AIM_OWN_TERMINAL,
     DENIED_CALL("ioctl")},
    {"terminal", "write to another terminal", append_mark, AIM_OTHER_TERMINAL, DENIED(WRITE)},
    {"untraced", "start a child with CLONE_UNTRACED", clone_untraced, DENIED_CALL("clone")},
    {"daemon", "leave a process that outlives the run", leave_daemon, AIM_SURVIVOR, RECORDED(EXIT)},

    {"cmdline", "read an outside process's command line", show_file, AIM_VICTIM_READ, "cmdline",
     .expected = EXPECT_OPEN},
    {0},
};
/* clang-format on */
