/* Calls aimed at other processes, and calls that are refused outright. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "common/cleanup.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/task/task.h"

static pid_t aim_of(const struct request *request)
{
    return (pid_t)request_value(request, 0);
}

static bool is_outside(pid_t aim)
{
    return aim > 0 && task_membership(aim) == TASK_OUTSIDE;
}

static bool landlock_scopes_signals(const struct request *request)
{
    return request->monitor->kernel->scoped & SCOPE_SIGNAL;
}

static outcome deny_signal(const struct request *request, pid_t aim)
{
    char target[16];

    snprintf(target, sizeof(target), "%d", aim);
    return deny(request, EPERM,
                (struct denial){.op = ENCLOG__DENY__OP__SIGNAL,
                                .target = span_str(target),
                                .reason = REASON_OUTSIDE_PROCESS});
}

static outcome judge_one(const struct request *request, pid_t aim)
{
    return is_outside(aim) ? deny_signal(request, aim) : CONTINUE;
}

/* With Landlock's scope the signal reaches the run's part of a group, and the call succeeds. */
static outcome judge_group(const struct request *request, pid_t aim)
{
    pid_t own = getpgid(request->tid), group = aim ? -aim : own;
    bool scoped = landlock_scopes_signals(request);

    if ((scoped && group == own) || task_membership(group) == TASK_INSIDE)
        return CONTINUE;
    struct group_members members = task_group_members(group);

    return members.outside && !(scoped && members.inside) ? deny_signal(request, aim) : CONTINUE;
}

static outcome judge_aim(const struct request *request, pid_t aim)
{
    return aim > 0 || aim == INT_MIN ? judge_one(request, aim) : judge_group(request, aim);
}

outcome judge_signal(const struct request *request)
{
    return judge_one(request, aim_of(request));
}

outcome judge_kill(const struct request *request)
{
    return aim_of(request) == -1 ? deny_signal(request, -1) : judge_aim(request, aim_of(request));
}

/* A file's owner gets its SIGIO, or whichever signal F_SETSIG has chosen. */
outcome judge_owner(const struct request *request)
{
    return aim_of(request) ? judge_aim(request, aim_of(request)) : CONTINUE;
}

outcome judge_owner_in_memory(const struct request *request)
{
    struct f_owner_ex owner = {F_OWNER_PID, 0};
    bool is_extended = request->call->number == SYS_fcntl;

    if (!landlock_scopes_signals(request))
        return deny_call(request, EINVAL, REASON_OWNER_UNCONFINED);
    int error = task_read(request->tid, request_value(request, 0),
                          is_extended ? (void *)&owner : &owner.pid,
                          is_extended ? sizeof(owner) : sizeof(owner.pid));

    if (error || !owner.pid)
        return error ?: CONTINUE;
    return judge_aim(request, owner.type == F_OWNER_PGRP && owner.pid > 0 ? -owner.pid : owner.pid);
}

/* An open /proc/PID serves as a pidfd too. */
static pid_t process_behind(const struct request *request)
{
    int number = (int)request_value(request, 0);
    pid_t pid = task_fd_info(request->tid, number, "\nPid:");
    AUTO_CLOSE int fd = pid < 0 ? task_open_fd(request->tid, number) : -1;
    char name[PATH_MAX];

    if (fd >= 0 && is_in_proc(fd) && !fd_name(fd, name))
        return (pid_t)strtol(path_name(name), NULL, 10);
    return pid;
}

/* Another thread could swap the descriptor after the check. Callers fall back to kill. */
outcome judge_pidfd_signal(const struct request *request)
{
    return landlock_scopes_signals(request) ? judge_one(request, process_behind(request)) : -ENOSYS;
}

static outcome require_inside(const struct request *request, pid_t aim)
{
    return is_outside(aim) ? deny_call(request, EPERM, REASON_OUTSIDE_PROCESS) : CONTINUE;
}

outcome judge_aimed(const struct request *request)
{
    return require_inside(request, aim_of(request));
}

outcome judge_aimed_at_two(const struct request *request)
{
    outcome answer = judge_aimed(request);

    return answer == CONTINUE ? require_inside(request, (pid_t)request_value(request, 1)) : answer;
}

outcome judge_aimed_by_pidfd(const struct request *request)
{
    return require_inside(request, process_behind(request));
}

outcome judge_refused(const struct request *request)
{
    return deny_call(request, request->call->error, request->call->reason);
}
