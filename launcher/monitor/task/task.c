#include "launcher/monitor/task/task.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/monitor/task/arch.h"
#include <sys/stat.h>
#include <sys/uio.h>

#define MAX_STATUS_SIZE MIB
#define PIDFD_OF_THREAD O_EXCL /* Linux 6.9 */

static struct task_path path_in(pid_t tid, const char *name)
{
    struct task_path path;

    snprintf(path.text, sizeof(path.text), "/proc/%d/%s", tid, name);
    return path;
}

struct task_path task_fd_link(pid_t tid, int fd)
{
    struct task_path path;

    if (fd == AT_FDCWD)
        return path_in(tid, "cwd");
    snprintf(path.text, sizeof(path.text), "/proc/%d/fd/%d", tid, fd);
    return path;
}

int task_open(pid_t tid, const char *name, int flags)
{
    return or_errno(open(path_in(tid, name).text, flags | O_CLOEXEC));
}

int task_open_fd(pid_t tid, int fd)
{
    int opened = fd < 0 ? -EBADF : or_errno(open(task_fd_link(tid, fd).text, O_PATH | O_CLOEXEC));

    return opened == -ENOENT ? -EBADF : opened;
}

int task_name_fd(pid_t tid, int fd, char name[PATH_MAX])
{
    return read_link(task_fd_link(tid, fd).text, name);
}

int task_read_file(pid_t tid, const char *name, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = task_open(tid, name, O_RDONLY);

    return fd < 0 ? fd : read_all(fd, limit, out);
}

/* The kernel escapes newlines in the one field that a process chooses, its name. */
static int status_number(const char *status, const char *label)
{
    const char *field = strstr(status, label);

    /* Base 0, because the umask is written in octal, with a leading zero. */
    return field ? (int)strtol(field + strlen(label), NULL, 0) : -1;
}

int task_fd_info(pid_t tid, int fd, const char *label)
{
    AUTO_FREE char *name = xformat("fdinfo/%d", fd);
    AUTO_BUF struct buf info = {0};

    return task_read_file(tid, name, MAX_STATUS_SIZE, &info) ? -1
                                                             : status_number(buf_str(&info), label);
}

static uint64_t status_signals(const char *status, const char *label)
{
    const char *field = strstr(status, label);

    return field ? strtoull(field + strlen(label), NULL, 16) : 0;
}

static uint64_t ignored_signals(const char *status)
{
    uint64_t by_default =
        signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);

    return status_signals(status, "\nSigIgn:") |
           (by_default & ~status_signals(status, "\nSigCgt:"));
}

int task_status(pid_t tid, struct task_status *status)
{
    AUTO_BUF struct buf content = {0};
    int error = task_read_file(tid, "status", MAX_STATUS_SIZE, &content);
    const char *text = buf_str(&content);

    if (error)
        return error;
    *status = (struct task_status){
        .process = status_number(text, "\nTgid:"),
        .parent = status_number(text, "\nPPid:"),
        .tracer = status_number(text, "\nTracerPid:"),
        .umask = (mode_t)status_number(text, "\nUmask:"),
        .ignored = ignored_signals(text),
        .caught = status_signals(text, "\nSigCgt:"),
        .blocked = status_signals(text, "\nSigBlk:"),
        .pending = status_signals(text, "\nSigPnd:"),
        .pending_for_process = status_signals(text, "\nShdPnd:"),
        .killed = status_signals(text, "\nShdPnd:") & signal_bit(SIGKILL),
        .exited = strstr(text, "\nState:\tZ") || strstr(text, "\nState:\tX"),
    };
    status->dead = status->exited && status_number(text, "\nThreads:") <= 1;
    return status->process > 0 ? 0 : -ESRCH;
}

pid_t task_process(pid_t tid)
{
    struct task_status status;

    return task_status(tid, &status) ? tid : status.process;
}

bool task_is_traced(pid_t tid)
{
    struct task_status status;

    return !task_status(tid, &status) && status.tracer == getpid() && !status.exited;
}

/* The first thread started the command and gets all orphans. The others start the proxy and git. */
static bool is_helper(pid_t child)
{
    AUTO_FREE char *name = xformat("task/%d/children", getpid()), *listed = xformat(" %d ", child);
    AUTO_BUF struct buf children = {0};

    buf_add_byte(&children, ' ');
    return task_read_file(getpid(), name, MAX_STATUS_SIZE, &children) ||
           !strstr(buf_str(&children), listed);
}

enum membership task_membership(pid_t tid)
{
    struct task_status status;
    int error = task_status(tid, &status);
    pid_t monitor = getpid();

    if (error == -ENOENT || error == -ESRCH || (!error && status.dead))
        return TASK_GONE;
    /* Only a thread that was handed to a debugger is not known by its tracer. */
    while (!error && status.tracer != monitor && status.parent != monitor)
        error = task_status(status.parent, &status);
    if (!error && status.tracer != monitor && is_helper(status.process))
        return TASK_OUTSIDE;
    return error ? TASK_OUTSIDE : TASK_INSIDE;
}

struct group_members task_group_members(pid_t group)
{
    AUTO_STRINGS strings names = {0};
    struct group_members members = {.outside = list_directory(AT_FDCWD, "/proc", &names) != 0};

    FOR_EACH(name, &names) {
        pid_t pid = (pid_t)strtol(*name, NULL, 10);
        enum membership is = pid > 0 && getpgid(pid) == group ? task_membership(pid) : TASK_GONE;

        members.inside += is == TASK_INSIDE;
        members.outside += is == TASK_OUTSIDE;
    }
    return members;
}

int task_copy_fd(pid_t tid, int fd)
{
    AUTO_CLOSE int task = or_errno(syscall(SYS_pidfd_open, tid, PIDFD_OF_THREAD));

    if (task == -EINVAL)
        task = or_errno(syscall(SYS_pidfd_open, task_process(tid), 0));
    return task < 0 ? task : or_errno(syscall(SYS_pidfd_getfd, task, fd, 0));
}

#define SMALLEST_PAGE ((size_t)4096)
#define USUAL_STRING_SIZE ((size_t)256)
#define MOST_LOOKS 1000
#define LOOK_MICROS 100

int task_read(pid_t tid, uint64_t address, void *into, size_t len)
{
    struct iovec local = {into, len}, remote = {(void *)(uintptr_t)address, len};
    ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);

    if (got < 0)
        return -errno;
    return (size_t)got == len ? 0 : -EFAULT;
}

int task_write(pid_t tid, uint64_t address, struct span bytes)
{
    struct iovec local = {(void *)(uintptr_t)bytes.data, bytes.len};
    struct iovec remote = {(void *)(uintptr_t)address, bytes.len};
    ssize_t put = process_vm_writev(tid, &local, 1, &remote, 1, 0);

    if (put < 0)
        return -errno;
    return (size_t)put == bytes.len ? 0 : -EFAULT;
}

int task_read_string(pid_t tid, uint64_t address, char *into, size_t size)
{
    /* Page by page, because the page after the string may be unmapped. */
    for (size_t have = 0; have < size;) {
        size_t len = SMALLEST_PAGE - (address + have) % SMALLEST_PAGE;

        if (!have && len > USUAL_STRING_SIZE)
            len = USUAL_STRING_SIZE;
        if (len > size - have)
            len = size - have;
        int error = task_read(tid, address + have, into + have, len);

        if (error || memchr(into + have, '\0', len))
            return error;
        have += len;
    }
    return -ENAMETOOLONG;
}

/* The kernel shows registers only once a thread sleeps, which may be after it woke the monitor. */
static int read_waiting_call(pid_t tid, struct buf *text)
{
    for (int i = 0; i < MOST_LOOKS; i++) {
        int error = task_read_file(tid, "syscall", KIB, text);

        if (error || !span_starts(buf_span(text), SPAN_LITERAL("running")))
            return error;
        buf_truncate(text, 0);
        usleep(LOOK_MICROS);
    }
    return -EAGAIN;
}

int task_call_site(pid_t tid, uint64_t *site)
{
    AUTO_BUF struct buf text = {0};
    uint64_t stack = 0;

    if (read_waiting_call(tid, &text))
        return -ESRCH;
    char *rest = (char *)buf_str(&text);

    /* The call's number, its arguments, and then the stack pointer. */
    for (int i = 0; i < 1 + CALL_ARGUMENTS + 1; i++)
        stack = strtoull(rest, &rest, 0);
    return arch_caller_of_leaf(tid, stack, site);
}

void actor_of(pid_t tid, int image, struct actor *actor)
{
    struct task_status status;
    struct stat st;

    *actor = (struct actor){.pid = tid};
    if (task_status(tid, &status))
        return;
    *actor = (struct actor){.pid = status.process, .parent = status.parent};
    if (image < 0 || fstat(image, &st) < 0)
        return;
    actor->has_image = true;
    actor->image.device = st.st_dev;
    actor->image.inode = st.st_ino;
}
