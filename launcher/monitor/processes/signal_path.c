#include "launcher/monitor/processes/signal_path.h"

/* A handler may never return. */
#define MOST_CALLS_FOLLOWED 1000

struct signal_path *signal_path_of(const signal_paths *paths, pid_t tid)
{
    FOR_EACH(path, paths)
        if (path->tid == tid)
            return path;
    return NULL;
}

static struct signal_path *follow(signal_paths *paths, pid_t tid)
{
    if (!signal_path_of(paths, tid))
        VEC_PUSH(paths,
                 ((struct signal_path){tid, PATH_FOLLOWED, .calls_left = MOST_CALLS_FOLLOWED}));
    struct signal_path *path = signal_path_of(paths, tid);

    path->has_made_call = false;
    return path;
}

void signal_path_forget(signal_paths *paths, pid_t tid)
{
    struct signal_path *path = signal_path_of(paths, tid);

    if (path)
        *path = paths->at[--paths->len];
}

static void set_blocked(pid_t tid, uint64_t blocked)
{
    ptrace(PTRACE_SETSIGMASK, tid, sizeof(blocked), &blocked);
}

void signal_path_replay(signal_paths *paths, pid_t tid, const struct stopped_call *call)
{
    struct signal_path *path = follow(paths, tid);
    struct stopped_call stand_in = *call;

    path->stage = PATH_BEFORE_STAND_IN;
    path->call = *call;
    ptrace(PTRACE_GETSIGMASK, tid, sizeof(path->blocked), &path->blocked);
    set_blocked(tid, UINT64_MAX);
    stand_in.number = SYS_gettid;
    arch_make_call(tid, &stand_in);
}

void signal_path_enter_handler(signal_paths *paths, pid_t tid)
{
    follow(paths, tid)->handlers++;
}

/* Another thread may take the signal. The interruption keeps the result from becoming an errno. */
static void end_stand_in(struct signal_path *path)
{
    path->stage = PATH_FOLLOWED;
    arch_return_from(path->tid, &path->call);
    set_blocked(path->tid, path->blocked);
    ptrace(PTRACE_INTERRUPT, path->tid, NULL, NULL);
}

static void note_call(signal_paths *paths, struct signal_path *path)
{
    struct __ptrace_syscall_info info;

    if (ptrace(PTRACE_GET_SYSCALL_INFO, path->tid, sizeof(info), &info) < 0 ||
        info.op != PTRACE_SYSCALL_INFO_ENTRY)
        return;
    path->has_made_call = info.entry.nr != SYS_rt_sigreturn;
    if (!path->has_made_call)
        path->handlers -= path->handlers > 0;
    else if (!path->handlers || !--path->calls_left)
        signal_path_forget(paths, path->tid);
}

void signal_path_step(signal_paths *paths, pid_t tid)
{
    struct signal_path *path = signal_path_of(paths, tid);

    if (!path)
        return;
    if (path->stage == PATH_BEFORE_STAND_IN)
        path->stage = PATH_IN_STAND_IN;
    else if (path->stage == PATH_IN_STAND_IN)
        end_stand_in(path);
    else
        note_call(paths, path);
}

void signal_path_interrupt(signal_paths *paths, pid_t tid)
{
    struct signal_path *path = signal_path_of(paths, tid);

    if (!path || path->stage == PATH_FOLLOWED)
        return;
    path->stage = PATH_FOLLOWED;
    arch_make_call(tid, &path->call);
    set_blocked(tid, path->blocked);
}
