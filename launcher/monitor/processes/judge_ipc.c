/* System V IPC, which Landlock leaves open. Ids are in registers, so a check cannot be raced. */
#include <errno.h>
#include <sys/ipc.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "common/cleanup.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/owned_objects.h"

static struct ipc_object object_with(const struct request *request, int id)
{
    struct span name = span_str(request->call->name);

    if (span_starts(name, SPAN_LITERAL("shm")))
        return (struct ipc_object){SYS_shmctl, id};
    return (struct ipc_object){span_starts(name, SPAN_LITERAL("sem")) ? SYS_semctl : SYS_msgctl,
                               id};
}

static outcome require_own(const struct request *request, struct ipc_object object)
{
    if (owned_has_ipc(request->monitor->owned, object))
        return CONTINUE;
    if (!ipc_exists(object))
        return -EINVAL;
    return deny_call(request, EACCES, REASON_OUTSIDE_IPC);
}

outcome judge_ipc_get(const struct request *request)
{
    uint64_t args[] = {request->args[0], request->args[1], request->args[2]};
    uint64_t *flags = &args[request->call->flags - 1], asked = *flags;
    struct ipc_object object = object_with(request, -1);

    if ((asked & IPC_CREAT) || (key_t)args[0] == IPC_PRIVATE) {
        *flags |= IPC_CREAT | IPC_EXCL;
        int error = owned_create_ipc(request->monitor->owned, request->call->number, args, &object);

        if (error != -EEXIST || (asked & IPC_EXCL))
            return error ?: answer_with_value(request, object.id);
    }
    *flags = asked & ~(uint64_t)IPC_CREAT;
    object.id = or_errno(syscall(request->call->number, args[0], args[1], args[2]));
    outcome answer = object.id < 0 ? object.id : require_own(request, object);

    return answer == CONTINUE ? answer_with_value(request, object.id) : answer;
}

outcome judge_ipc_use(const struct request *request)
{
    return require_own(request, object_with(request, (int)request_arg(request, 1)));
}

/* These take no id, and tell no more than /proc/sysvipc does. */
static bool is_survey(struct ipc_object object, unsigned command)
{
    if (command == IPC_INFO)
        return true;
    if (object.control_call == SYS_shmctl)
        return command == SHM_INFO || command == SHM_STAT || command == SHM_STAT_ANY;
    if (object.control_call == SYS_semctl)
        return command == SEM_INFO || command == SEM_STAT || command == SEM_STAT_ANY;
    return command == MSG_INFO || command == MSG_STAT || command == MSG_STAT_ANY;
}

outcome judge_ipc_control(const struct request *request)
{
    struct ipc_object object = object_with(request, (int)request_arg(request, 1));
    unsigned command = request_flags(request);

    if (is_survey(object, command))
        return CONTINUE;
    outcome answer = require_own(request, object);

    if (answer == CONTINUE && command == IPC_RMID)
        return owned_remove_ipc(request->monitor->owned, object);
    return answer;
}
