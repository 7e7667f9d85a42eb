#include "common/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdnoreturn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/path.h"

#define MAX_COMPLAINT 1000
#define PIPE_SIZE ((int)MIB)

static int open_input(struct span content)
{
    AUTO_CLOSE int fd = or_errno(memfd_create("input", MFD_CLOEXEC));
    int error = fd < 0 ? fd : write_all(fd, content) ?: or_errno(lseek(fd, 0, SEEK_SET));

    return error ? error : take_fd(&fd);
}

static int end_with(pid_t parent, int signal)
{
    return prctl(PR_SET_PDEATHSIG, (long)signal) ?: getppid() != parent;
}

static noreturn void guard_group(pid_t program, const sigset_t *awaited)
{
    int status;

    close_range(0, ~0U, 0);
    while (waitpid(program, &status, WNOHANG) != program)
        if (sigwaitinfo(awaited, NULL) == SIGTERM)
            kill(0, SIGKILL);
    _exit(shell_status(status));
}

/* SIGTERM lets git remove its lock files. Other signals stay as the caller has them. */
static sigset_t needed_signals(void)
{
    sigset_t needed;

    sigemptyset(&needed);
    sigaddset(&needed, SIGCHLD);
    sigaddset(&needed, SIGTERM);
    return needed;
}

/* It makes only system calls, so that it may follow vfork. */
static noreturn void become(const struct subprocess *program, pid_t parent, int death_signal)
{
    sigset_t needed = needed_signals();

    if (!end_with(parent, death_signal) && !sigprocmask(SIG_UNBLOCK, &needed, NULL) &&
        !(program->prepare && program->prepare(program->argument)))
        execve(program->argv[0], program->argv, program->environment);
    _exit(EXIT_NOT_STARTED);
}

/* The kernel would end only the program with its parent, and not what the program has started. */
static noreturn void lead_group(const struct subprocess *program, pid_t parent)
{
    sigset_t awaited = needed_signals();
    pid_t leader = getpid();

    if (sigprocmask(SIG_BLOCK, &awaited, NULL) < 0 || signal(SIGCHLD, SIG_DFL) == SIG_ERR ||
        setpgid(0, 0) < 0 || end_with(parent, SIGTERM))
        _exit(EXIT_NOT_STARTED);
    /* A second copy of the caller's memory map would cost as much as a small git command. */
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

    if (child == 0)
        become(program, leader, SIGKILL); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (child < 0)
        _exit(EXIT_NOT_STARTED);
    guard_group(child, &awaited);
}

static int spawn(const struct subprocess *program, int output, int errors)
{
    AUTO_CLOSE int input = open_input(program->input);

    if (input < 0)
        return input;
    pid_t parent = getpid(), pid = fork();

    if (pid)
        return or_errno(pid);
    if (dup2(input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(errors, STDERR_FILENO) < 0)
        _exit(EXIT_NOT_STARTED);
    if (program->own_group)
        lead_group(program, parent);
    become(program, parent, SIGTERM);
}

static int collect(int fd, int timeout_ms, size_t limit, struct buf *out)
{
    uint64_t deadline = deadline_in((unsigned)timeout_ms);
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    int error = fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ? -errno : -EAGAIN;

    while (error == -EAGAIN) {
        int left = milliseconds_until(deadline);

        if (!left)
            return -ETIMEDOUT;
        poll(&readable, 1, left);
        error = read_all(fd, limit - out->len, out);
    }
    return error;
}

/* The group is signalled before its leader is reaped, while the number cannot be another's. */
static int reap(const struct subprocess *program, pid_t pid)
{
    siginfo_t info;
    int status;

    if (program->own_group &&
        TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT)) == 0)
        kill(-pid, SIGKILL);
    return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? -errno : shell_status(status);
}

static void read_complaint(int errors, struct buf *out)
{
    char start[MAX_COMPLAINT];
    ssize_t len = pread(errors, start, sizeof(start), 0);

    buf_truncate(out, 0);
    buf_add(out, span_at(start, len > 0 ? (size_t)len : 0));
}

int capture_start(struct capture *capture, const struct subprocess *program)
{
    AUTO_CLOSE int errors = program->complaint ? memfd_create("errors", MFD_CLOEXEC)
                                               : open("/dev/null", O_WRONLY | O_CLOEXEC);
    int ends[2];

    if (errors < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int reader = ends[0], writer = ends[1];

    fcntl(reader, F_SETPIPE_SZ, PIPE_SIZE); /* only for speed */
    pid_t pid = spawn(program, writer, errors);

    if (pid < 0)
        return pid;
    *capture = (struct capture){pid, take_fd(&reader), take_fd(&errors)};
    return 0;
}

int capture_finish(struct capture capture, const struct subprocess *program, struct buf *out)
{
    AUTO_CLOSE int reader = capture.output, errors = capture.errors;

    buf_truncate(out, 0);
    int error = collect(reader, program->timeout_ms, program->limit, out);

    if (error)
        kill(capture.pid, SIGKILL);
    int status = reap(program, capture.pid);

    if (program->complaint)
        read_complaint(errors, program->complaint);
    return error ?: status;
}

void capture_cancel(struct capture capture, const struct subprocess *program)
{
    kill(capture.pid, SIGKILL);
    reap(program, capture.pid);
    close(capture.output);
    close(capture.errors);
}

char *find_system_program(const char *name)
{
    static const char *const directories[] = {"/usr/bin", "/usr/local/bin", "/bin"};

    FOR_EACH_IN_ARRAY(directory, directories) {
        char *path = path_join(*directory, name);

        if (access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

int shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
