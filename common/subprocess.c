#include "common/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"

static int redirect(posix_spawn_file_actions_t *actions, int output)
{
    int error = posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);

    if (!error)
        error = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    return error ?: posix_spawn_file_actions_adddup2(actions, STDIN_FILENO, STDERR_FILENO);
}

static int spawn(const char *const argv[], int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);

    if (error)
        return -error;
    error = redirect(&actions, output);
    if (!error)
        error = posix_spawn(pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

static int collect(int fd, int timeout_ms, size_t limit, struct buf *out)
{
    uint64_t deadline = clock_micros(CLOCK_MONOTONIC) + (uint64_t)timeout_ms * 1000;
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    int error = fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ? -errno : -EAGAIN;

    while (error == -EAGAIN) {
        uint64_t now = clock_micros(CLOCK_MONOTONIC);

        if (now >= deadline)
            return -ETIMEDOUT;
        poll(&readable, 1, (int)((deadline - now) / 1000) + 1);
        error = read_all(fd, limit - out->len, out);
    }
    return error;
}

int capture_output(const char *const argv[], int timeout_ms, size_t limit, struct buf *out)
{
    int ends[2], status;
    pid_t pid = 0;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int reader = ends[0];
    int error = spawn(argv, ends[1], &pid);

    close(ends[1]);
    if (error)
        return error;
    buf_truncate(out, 0);
    error = collect(reader, timeout_ms, limit, out);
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
