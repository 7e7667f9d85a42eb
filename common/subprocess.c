#include "common/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"

#define EXIT_NOT_STARTED 127

static int open_input(struct span content)
{
    AUTO_CLOSE int fd = or_errno(memfd_create("input", MFD_CLOEXEC));
    int error = fd < 0 ? fd : write_all(fd, content) ?: or_errno(lseek(fd, 0, SEEK_SET));

    return error ? error : take_fd(&fd);
}

static int spawn(const struct subprocess *program, int output)
{
    AUTO_CLOSE int input = open_input(program->input);
    AUTO_CLOSE int null = or_errno(open("/dev/null", O_WRONLY | O_CLOEXEC));

    if (input < 0 || null < 0)
        return input < 0 ? input : null;
    pid_t pid = fork();

    if (pid)
        return or_errno(pid);
    if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(null, STDERR_FILENO) >= 0 && !program->prepare(program->argument))
        execve(program->argv[0], program->argv, program->environment);
    _exit(EXIT_NOT_STARTED);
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

int capture_output(const struct subprocess *program, struct buf *out)
{
    int ends[2], status;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int reader = ends[0];
    pid_t pid = spawn(program, ends[1]);

    close(ends[1]);
    if (pid < 0)
        return pid;
    buf_truncate(out, 0);
    int error = collect(reader, program->timeout_ms, program->limit, out);

    if (error)
        kill(pid, SIGKILL);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return -errno;
    return error ? error : shell_status(status);
}

int shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
