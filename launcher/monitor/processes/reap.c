#include "launcher/monitor/processes/reap.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "launcher/monitor/task/task.h"

#define MAX_LIST_SIZE (64 * MIB) /* room for every pid there can be */
#define LONGEST_WAIT_NANOS 50000000

static int read_pids(const char *path, pid_list *children)
{
    AUTO_BUF struct buf text = {0};
    int error = read_file(AT_FDCWD, path, MAX_LIST_SIZE, &text);
    char *next = (char *)text.data;

    for (long pid; !error && (pid = strtol(next, &next, 10)) > 0;)
        VEC_PUSH(children, (pid_t)pid);
    return error;
}

int list_children(pid_list *children)
{
    return read_pids("/proc/thread-self/children", children);
}

static bool is_listed(const pid_list *list, pid_t pid)
{
    FOR_EACH(listed, list)
        if (*listed == pid)
            return true;
    return false;
}

/* A child's pid cannot be reused before it is waited for, so no stranger is hit. */
static bool kill_current_children(const pid_list *spared)
{
    pid_list children = {0};
    bool killed = false;

    if (list_children(&children) == 0)
        FOR_EACH(child, &children)
            killed |= !is_listed(spared, *child) && kill(*child, SIGKILL) == 0;
    free(children.at);
    return killed;
}

/* Each of a process's threads has children of its own. */
static void add_children_of(pid_t process, pid_list *found)
{
    AUTO_FREE char *directory = xformat("/proc/%d/task", process);
    AUTO_STRINGS strings threads = {0};

    if (list_directory(AT_FDCWD, directory, &threads))
        return;
    FOR_EACH(thread, &threads) {
        AUTO_FREE char *path = xformat("%s/%s/children", directory, *thread);

        read_pids(path, found);
    }
}

/* A traced process keeps its id until the tracer has waited for it, so no stranger is hit. */
bool ask_descendants_to_end(void)
{
    pid_list all = {0};
    bool has_any = !list_children(&all) && all.len;

    for (size_t i = 0; i < all.len && all.len < PID_LIMIT; i++)
        add_children_of(all.at[i], &all);
    FOR_EACH(pid, &all)
        if (task_is_traced(*pid))
            kill(*pid, SIGTERM);
    free(all.at);
    return has_any;
}

void await_sigchld(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigtimedwait(&set, NULL, &(struct timespec){.tv_nsec = LONGEST_WAIT_NANOS});
}

/* It never blocks in wait: a debugger further down can hold back the death of its own parent. */
void kill_children(const pid_list *spared, reaped_fn *on_wait, void *context)
{
    for (int status;;) {
        pid_t pid = waitpid(-1, &status, __WALL | __WNOTHREAD | WNOHANG);

        if (pid > 0 && on_wait)
            on_wait(context, pid, status);
        /* Drain first: listing again for every death would take quadratic time. */
        if (pid < 0 || (pid == 0 && !kill_current_children(spared) && spared->len))
            return;
        if (pid == 0)
            await_sigchld();
    }
}
