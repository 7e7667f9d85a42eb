/* Calls aimed at other processes, and calls that are refused outright. All go by registers alone.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "launcher/monitor/judges.h"
#include "launcher/monitor/task.h"

const char outside_the_run[] = "it is aimed at a process outside the run";

static pid_t aim_of(const struct request *request)
{
    return (pid_t)request_value(request, 0);
}

static bool is_aimed_outside(const struct request *request)
{
    return aim_of(request) > 0 && task_membership(aim_of(request)) == TASK_OUTSIDE;
}

static bool landlock_scopes_signals(const struct request *request)
{
    return request->monitor->kernel->scoped & SCOPE_SIGNAL;
}

static int deny_signal(const struct request *request)
{
    char target[16];

    snprintf(target, sizeof(target), "%d", aim_of(request));
    return deny(request, EPERM,
                (struct denial){.op = ENCLOG__DENY__OP__SIGNAL,
                                .target = span_str(target),
                                .reason = outside_the_run});
}

int judge_signal(const struct request *request)
{
    return is_aimed_outside(request) ? deny_signal(request) : CONTINUE;
}

int judge_kill(const struct request *request)
{
    pid_t aim = aim_of(request);

    if (aim > 0)
        return judge_signal(request);
    if (landlock_scopes_signals(request))
        return CONTINUE; /* Landlock lets it reach only the run's part of a group. */
    if (aim != -1 && aim != INT_MIN &&
        task_membership(aim ? -aim : getpgid(request->tid)) == TASK_INSIDE)
        return CONTINUE;
    return aim && kill(aim, 0) < 0 && errno == ESRCH ? -ESRCH : deny_signal(request);
}

/* Another thread could swap the descriptor after a check. Callers fall back to kill. */
int judge_pidfd_signal(const struct request *request)
{
    return landlock_scopes_signals(request) ? CONTINUE : -ENOSYS;
}

/* Limits and priorities, which Landlock leaves open for all of the user's processes. */
int judge_tuning(const struct request *request)
{
    return is_aimed_outside(request) ? deny_call(request, EPERM, outside_the_run) : CONTINUE;
}

int judge_refused(const struct request *request)
{
    return deny_call(request, request->call->error, request->call->reason);
}
