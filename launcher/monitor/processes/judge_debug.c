/* What debuggers and sanitizers need. Landlock keeps ptrace to the run's own processes. */
#include <fcntl.h>
#include <sys/ptrace.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/processes/handover.h"
#include "launcher/monitor/task/task.h"

static outcome judge_attach(const struct request *request, pid_t target)
{
    if (target > 0 && task_membership(target) == TASK_OUTSIDE)
        return deny_call(request, EPERM, REASON_OUTSIDE_PROCESS);
    return handover_ask(request, target, task_process(request->tid));
}

static outcome judge_traceme(const struct request *request)
{
    struct task_status status;

    if (task_status(request->tid, &status) || status.parent == getpid())
        return deny_call(request, EPERM, REASON_NO_DEBUGGER);
    return handover_ask(request, request->tid, status.parent);
}

outcome judge_ptrace(const struct request *request)
{
    uint64_t operation = request_value(request, 0);

    if (!request->monitor->rules->debug)
        return deny_call(request, EPERM, REASON_NEEDS_DEBUG);
    if (operation == PTRACE_ATTACH || operation == PTRACE_SEIZE)
        return judge_attach(request, (pid_t)request_value(request, 1));
    return operation == PTRACE_TRACEME ? judge_traceme(request) : CONTINUE;
}

/* LeakSanitizer's helper, which then attaches to its parent. */
outcome judge_untraced_clone(const struct request *request)
{
    if (!request->monitor->rules->debug)
        return deny_call(request, EPERM, REASON_UNTRACED_CHILD);
    return record_handover(request->monitor->recorder, request->tid, 0) ? CONTINUE : -EPERM;
}

/* Writing into a traced process could change its arguments while the monitor records them. */
static enum reason alteration_refusal(const struct request *request, pid_t target)
{
    if (task_membership(target) == TASK_OUTSIDE)
        return REASON_OUTSIDE_PROCESS;
    if (!request->monitor->rules->debug)
        return REASON_NEEDS_DEBUG;
    if (task_is_traced(target) && task_process(target) != task_process(request->tid))
        return REASON_NOT_ATTACHED;
    return NO_REASON;
}

outcome judge_memory_write(const struct request *request)
{
    enum reason reason = alteration_refusal(request, (pid_t)request_value(request, 0));

    return reason ? deny_call(request, EPERM, reason) : CONTINUE;
}

/* gdb sets its breakpoints through /proc/PID/mem, where Landlock lets nothing be written. */
outcome judge_memory_file(const struct request *request, const struct object *object, int flags)
{
    if (!str_ends(object->path, "/mem") || !is_in_proc(object->fd))
        return UNDECIDED;
    AUTO_FREE char *directory = path_parent(object->path);
    pid_t target = (pid_t)strtol(path_name(directory), NULL, 10);
    enum reason reason = alteration_refusal(request, target);

    if (reason)
        return deny_object(request, ENCLOG__DENY__OP__WRITE, object, reason);
    AUTO_CLOSE int fd =
        task_membership(target) == TASK_INSIDE ? reopen(object->fd, flags & O_ACCMODE) : -ESRCH;

    return fd < 0 ? fd : answer_with_fd(request, fd, flags & O_CLOEXEC);
}
