/* Adding, removing and moving names. Landlock is the barrier, and goes by the parent directory. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/hidden_objects.h"
#include "launcher/monitor/files/judge_git_config.h"
#include "launcher/monitor/files/make.h"
#include "launcher/monitor/files/observe.h"
#include "launcher/monitor/files/own_entries.h"
#include "launcher/monitor/files/secret_reads.h"

static outcome find_entry(const struct request *request, Enclog__Deny__Op op,
                          struct operand operand, unsigned how, struct object *object)
{
    return find_object(request,
                       (struct path_search){.op = op, .operand = operand, .how = how | FIND_ENTRY},
                       object);
}

outcome judge_create(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    Enclog__Deny__Op op = ENCLOG__DENY__OP__CREATE;
    mode_t mode = request_flags(request);
    outcome answer = find_entry(request, op, request->call->first, FIND_MAY_BE_MISSING, &object);

    if (answer != UNDECIDED || object.fd >= 0 || (object.slash_follows && !S_ISDIR(mode)))
        return or_continue(answer);
    answer = require(request, (struct action){op, mode, .path = object.path});
    if (answer == CONTINUE)
        answer = own_create(request, &object, mode);
    return answer == CONTINUE ? observe_create(request, &object, mode) : answer;
}

outcome judge_remove(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    Enclog__Deny__Op op = ENCLOG__DENY__OP__REMOVE;
    outcome answer = find_entry(request, op, request->call->first, 0, &object);

    if (answer != UNDECIDED || (object.slash_follows && !(request_flags(request) & AT_REMOVEDIR)))
        return or_continue(answer);
    answer = require_visible(request, op, &object);
    if (answer == CONTINUE)
        answer = require(request, action_on(op, &object, 0));
    if (answer == CONTINUE)
        answer = own_remove(request, &object);
    return answer == CONTINUE ? observe_remove(request, &object) : answer;
}

static outcome require_pair(const struct request *request, Enclog__Deny__Op op,
                            const struct object *from, const struct object *to)
{
    outcome answer =
        require(request, (struct action){op, from->st.st_mode, 0, from->path, to->path});

    if (answer == CONTINUE)
        secret_reads_note_name(request, from, to);
    if (answer == CONTINUE && op == ENCLOG__DENY__OP__RENAME &&
        (request_flags(request) & RENAME_EXCHANGE))
        secret_reads_note_name(request, to, from);
    return answer;
}

/* EXDEV, EEXIST, ENOENT, ENOTDIR, EINVAL and ENOTEMPTY, which are no denials. */
static bool rename_fails_before_landlock(unsigned flags, const struct object *from,
                                         const struct object *to)
{
    const struct object *named = flags & RENAME_EXCHANGE ? to : from;

    return from->st.st_dev != to->st.st_dev ||
           (flags & (to->fd >= 0 ? RENAME_NOREPLACE : RENAME_EXCHANGE)) ||
           (from->slash_follows && !S_ISDIR(from->st.st_mode)) ||
           (to->slash_follows && !S_ISDIR(named->st.st_mode)) ||
           path_within(parent_span(to->path), from->path) ||
           path_within(parent_span(from->path), to->path);
}

outcome judge_rename(const struct request *request)
{
    AUTO_OBJECT struct object from = NO_OBJECT, to = NO_OBJECT;
    Enclog__Deny__Op op = ENCLOG__DENY__OP__RENAME;
    outcome answer = find_entry(request, op, request->call->first, 0, &from);

    if (answer == CONTINUE)
        return judge_missing_git_lock(request);
    if (answer == UNDECIDED)
        answer = find_entry(request, op, request->call->second, FIND_MAY_BE_MISSING, &to);
    if (answer != UNDECIDED || rename_fails_before_landlock(request_flags(request), &from, &to))
        return or_continue(answer);
    answer = require_visible_pair(request, op, &from, &to);
    if (answer == CONTINUE)
        answer = judge_git_config(request, &from, &to);
    if (answer == CONTINUE)
        answer = require_pair(request, op, &from, &to);
    if (answer == CONTINUE)
        answer = own_rename(request, &from, &to);
    return answer == CONTINUE ? observe_rename(request, &from, &to) : answer;
}

struct path_search search_to_link(const struct request *request)
{
    unsigned flags = request_flags(request);

    return (struct path_search){
        .op = ENCLOG__DENY__OP__LINK,
        .operand = request->call->first,
        .how = how_to_find(flags) | (flags & AT_SYMLINK_FOLLOW ? 0 : FIND_NO_FOLLOW),
    };
}

outcome judge_link(const struct request *request)
{
    AUTO_OBJECT struct object from = NO_OBJECT, to = NO_OBJECT;
    struct path_search source = search_to_link(request);
    outcome answer = find_object(request, source, &from);

    if (answer == UNDECIDED)
        answer = find_entry(request, source.op, request->call->second, FIND_MAY_BE_MISSING, &to);
    if (answer != UNDECIDED || to.fd >= 0 || to.slash_follows || from.st.st_dev != to.st.st_dev)
        return or_continue(answer);
    answer = require_visible_pair(request, source.op, &from, &to);
    if (answer != CONTINUE)
        return answer;
    /* The rules go by names, and a file of the run's own may have none yet. */
    if (!from.st.st_nlink && ownership_of(request, &from))
        answer =
            require(request, (struct action){ENCLOG__DENY__OP__CREATE, S_IFREG, .path = to.path});
    else
        answer = require_pair(request, source.op, &from, &to);
    if (answer == CONTINUE)
        answer = own_link(request, &from, &to);
    return answer == CONTINUE ? observe_link(request, &from, &to) : answer;
}
