/* One trapped call, and the steps that judges share. */
#pragma once

#include "common/path.h"
#include "launcher/monitor/calls/table.h"
#include "launcher/monitor/monitor.h"
#include "launcher/monitor/task/resolve.h"
#include "launcher/policy/decide.h"

struct request {
    struct monitor *monitor;
    const struct call *call;
    uint64_t id;
    pid_t tid;
    uint64_t args[CALL_ARGUMENTS];
};

/* 0 for argument 0. */
uint64_t request_arg(const struct request *request, int number);
/* The arguments from the row's `value` on, counted from 0. */
uint64_t request_value(const struct request *request, int offset);
unsigned request_flags(const struct request *request);
/* The path of the first operand, as the caller spelled it. Returns 0 or negative errno. */
MUST_CHECK int request_read_path(const struct request *request, char path[PATH_MAX]);

/* Whether the caller still waits. If so, all that was read of it before was really its own. */
MUST_CHECK bool request_is_live(const struct request *request);

struct actor caller_of(const struct request *request);

/* Ends the wait of the call with this id, unless the answer is ANSWERED. */
void send_answer(const struct monitor *monitor, uint64_t id, outcome answer);

outcome answer_with_value(const struct request *request, int value);
/* Gives the caller a copy of the descriptor. Returns its number there, or negative errno. */
int give_fd(const struct request *request, int fd, bool close_on_exec);
/* Makes the call return a copy of the descriptor. */
outcome answer_with_fd(const struct request *request, int fd, bool close_on_exec);
/* The same for a file that may be executed next. Closes the descriptor. */
outcome answer_with_file(const struct request *request, int fd, bool close_on_exec);
/* The same for a read-only file in memory that has this text. */
outcome answer_with_text(const struct request *request, struct span text, bool close_on_exec);

/* Logs the denial, and returns -error: a record is true because the refusal is made right here. */
outcome deny(const struct request *request, int error, struct denial denial);
/* Denies with EACCES, and the object as the target. */
outcome deny_object(const struct request *request, Enclog__Deny__Op op, const struct object *object,
                    enum reason reason);
/* Denies with the call's name as the target. */
outcome deny_call(const struct request *request, int error, enum reason reason);

struct path_search {
    Enclog__Deny__Op op;
    struct operand operand;
    unsigned how; /* FIND_ flags */
    uint64_t restrictions;
    bool monitor_acts; /* Landlock is no barrier, so the call must never continue */
};

/* The FIND_ flags for AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
unsigned how_to_find(unsigned at_flags);

/* Resolves an operand. UNDECIDED if it has found the object. */
MUST_CHECK outcome find_object(const struct request *request, struct path_search search,
                               struct object *object);
/* Its outcome for an error of resolve(). */
outcome answer_to_failed_search(const struct request *request, struct path_search search,
                                const struct object *object, int error);

/* Returns CONTINUE if the policy allows the action, and otherwise denies it. */
MUST_CHECK outcome require(const struct request *request, struct action action);
/* The same for what /proc shows only to a process that could trace the one in question. */
MUST_CHECK outcome require_own_process(const struct request *request, Enclog__Deny__Op op,
                                       const struct object *object);

/* For a judge that has no more steps, and no objection. */
static inline outcome or_continue(outcome step)
{
    return step == UNDECIDED ? CONTINUE : step;
}

static inline struct action action_on(Enclog__Deny__Op op, const struct object *object,
                                      uint64_t rights)
{
    return (struct action){op, object->st.st_mode, rights, object->path, NULL};
}

/* A datagram can be sent to any named socket, and only ABI 9 stops that. */
static inline bool landlock_judges_datagrams(const struct request *request)
{
    return request->monitor->kernel->fs & FS_RESOLVE_UNIX;
}

/* From ABI 3. */
static inline bool landlock_judges_truncation(const struct request *request)
{
    return request->monitor->kernel->fs & FS_TRUNCATE;
}
