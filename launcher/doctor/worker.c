#include "launcher/doctor/worker.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/path.h"
#include "launcher/monitor/processes/reap.h"

static struct {
    pid_t pid;
    int interruptions;
    sigset_t inherited_mask;
    char *directory;
} worker;

/* Under nohup, a hangup is none. */
static sigset_t interrupting_signals(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action;
    sigset_t set;

    sigemptyset(&set);
    FOR_EACH_IN_ARRAY(number, signals)
        if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, *number);
    return set;
}

static noreturn void stand_in(pid_t child, const sigset_t *blocked)
{
    int interruption = 0, status = 0;

    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(blocked, NULL);

        if (number > 0 && number != SIGCHLD)
            kill(child, interruption = number);
    }
    if (!interruption && WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE)
        interruption = SIGPIPE;
    sigprocmask(SIG_UNBLOCK, blocked, NULL);
    if (interruption)
        raise(interruption);
    if (WIFSIGNALED(status))
        die("doctor's own process was killed: %s", strsignal(WTERMSIG(status)));
    exit(WEXITSTATUS(status));
}

static void clean_up(void)
{
    if (getpid() != worker.pid || !worker.directory)
        return;
    AUTO_FREE char *directory = worker.directory;

    worker.directory = NULL;
    worker_kill_children();
    int error = remove_tree(directory);

    if (error)
        note("warning: cannot remove %s: %s", directory, strerror(-error));
}

void worker_start(void)
{
    sigset_t interrupting = interrupting_signals(), blocked = interrupting;
    pid_t parent = getpid();

    sigaddset(&blocked, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigprocmask(SIG_BLOCK, &blocked, &worker.inherited_mask);
    pid_t child = fork();

    if (child > 0)
        stand_in(child, &blocked);
    worker.pid = getpid();
    worker.interruptions = child < 0 ? -1 : signalfd(-1, &interrupting, SFD_CLOEXEC);
    if (worker.interruptions < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1L) < 0 ||
        prctl(PR_SET_PDEATHSIG, (long)SIGTERM) < 0 || chdir("/") < 0)
        die("cannot start: %m");
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    umask(077);
    atexit(clean_up);
}

static char *create_in(const char *parent)
{
    AUTO_FREE char *canonical = parent && parent[0] == '/' ? realpath(parent, NULL) : NULL;
    struct statvfs filesystem;

    /* A run has only the files of its own making in /dev/shm. */
    if (!canonical || path_within(span_str(canonical), "/dev") ||
        statvfs(canonical, &filesystem) < 0 || (filesystem.f_flag & ST_NOEXEC))
        return NULL;
    AUTO_FREE char *template = path_join(canonical, "enclos-doctor-XXXXXX");

    return mkdtemp(template) ? xstrdup(template) : NULL;
}

const char *worker_directory(void)
{
    const char *const parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", getenv("XDG_RUNTIME_DIR")};

    FOR_EACH_IN_ARRAY(parent, parents)
        worker.directory = worker.directory ?: create_in(*parent);
    if (!worker.directory)
        die("there is no place for doctor's fixtures; set TMPDIR to a directory that you can "
            "write and that is not mounted noexec");
    return worker.directory;
}

bool worker_await(int fd, int other, int timeout_ms)
{
    struct pollfd sources[] = {
        {fd, POLLIN, 0}, {other, POLLIN, 0}, {worker.interruptions, POLLIN, 0}};
    struct signalfd_siginfo info;

    if (TEMP_FAILURE_RETRY(poll(sources, COUNT(sources), timeout_ms)) < 0)
        die("cannot wait: %m");
    if (sources[2].revents && read(worker.interruptions, &info, sizeof(info)) == sizeof(info))
        exit(128 + (int)info.ssi_signo);
    return sources[0].revents & POLLIN;
}

void worker_kill_children(void)
{
    kill_children(&(pid_list){0}, NULL, NULL);
}

void worker_finish(void)
{
    clean_up();
    worker_await(-1, -1, 0);
    sigprocmask(SIG_SETMASK, &worker.inherited_mask, NULL);
}
