#include "launcher/doctor/child.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "common/subprocess.h"
#include "launcher/doctor/probe.h"
#include "launcher/doctor/worker.h"

#define MAX_ERRORS (64 * KIB)

static void detach(int channel, int terminal, int errors)
{
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (dup2(errors, STDERR_FILENO) < 0 || dup2(channel, STDIN_FILENO) < 0 ||
        dup2(terminal < 0 ? errors : terminal, STDOUT_FILENO) < 0 || setsid() < 0 ||
        (terminal >= 0 && ioctl(terminal, TIOCSCTTY, 0) < 0))
        die("cannot set up a process: %m");
    /* Or root would get its capabilities back at exec. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0)
        die("cannot set no_new_privs: %m");
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
}

bool child_fork(struct child *child, int terminal)
{
    int ends[2];

    child->errors = memfd_create("errors", MFD_CLOEXEC);
    if (child->errors < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        die("cannot prepare a process: %m");
    child->channel = ends[0];
    child->pid = fork();
    if (child->pid == 0) {
        detach(ends[1], terminal, child->errors);
        return true;
    }
    child->pidfd = child->pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, child->pid, 0);
    if (child->pidfd < 0)
        die("cannot start a process: %m");
    close(ends[1]);
    return false;
}

void child_set_environment(bool is_copy)
{
    /* The launcher is to be tried as the user would start it. */
    static const char *const of_loader[] = {"LD_LIBRARY_PATH=", "LD_PRELOAD="};
    AUTO_FREE char *home = realpath(SCRATCH_HOME, NULL);
    static strings variables;

    if (!home)
        die("cannot find the scratch home: %m");
    VEC_PUSH(&variables, xformat("HOME=%s", home));
    /* Short wherever the fixtures are, or the launcher would prefer /tmp. */
    VEC_PUSH(&variables, xstrdup("TMPDIR=/proc/self/cwd/../tmp"));
    if (is_copy)
        VEC_PUSH(&variables, xstrdup("LD_LIBRARY_PATH=" PIN));
    for (char **variable = environ; !is_copy && *variable; variable++)
        FOR_EACH_IN_ARRAY(prefix, of_loader)
            if (span_starts(span_str(*variable), span_str(*prefix)))
                VEC_PUSH(&variables, *variable);
    VEC_PUSH(&variables, NULL);
    environ = variables.at;
}

bool child_receive(const struct child *child, void *message, size_t size)
{
    return worker_await(child->channel, child->pidfd, ANSWER_SECONDS * 1000) &&
           recv(child->channel, message, size, MSG_DONTWAIT) == (ssize_t)size;
}

int child_await_end(const struct child *child)
{
    int status;

    shutdown(child->channel, SHUT_WR);
    if (!worker_await(child->pidfd, -1, ANSWER_SECONDS * 1000))
        return -ETIMEDOUT;
    return waitpid(child->pid, &status, 0) < 0 ? -errno : shell_status(status);
}

void child_last_words(const struct child *child, struct buf *out)
{
    AUTO_BUF struct buf text = {0};
    struct span last = SPAN_LITERAL("it did not say why");

    if (lseek(child->errors, 0, SEEK_SET) == 0 && !read_all(child->errors, MAX_ERRORS, &text))
        for (struct span rest = buf_span(&text), line; span_take_until(&rest, '\n', &line);)
            last = line.len ? line : last;
    span_skip(&last, SPAN_LITERAL("enclos: "));
    buf_add(out, last);
}

void child_close(struct child *child)
{
    close_fd(&child->pidfd);
    close_fd(&child->channel);
    close_fd(&child->errors);
}
