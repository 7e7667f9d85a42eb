#include "launcher/monitor/files/observe.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/resource.h>

#include "common/cleanup.h"
#include "launcher/changes/edits.h"
#include "launcher/changes/observer.h"
#include "launcher/git/roles.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/editors.h"
#include "launcher/monitor/task/task.h"

/* In a run that hides something, the judge waits, and gets back a call that was not made. */
struct handback {
    sem_t is_done;
    outcome answer;
};

/* A call that waits for the observer. It owns the edit's strings and descriptor. */
struct waiting_edit {
    struct edit edit; /* first, so that the answer finds the rest */
    struct request request;
    struct handback *handback; /* or NULL */
};

static void answer(struct edit *edit, int result)
{
    struct waiting_edit *waiting = (struct waiting_edit *)edit;
    const struct request *request = &waiting->request;
    outcome reply = result == EDIT_NOT_MADE && edit->kind != EDIT_MODE ? CONTINUE : SUCCEEDED;

    /* Where Landlock does not judge truncate(2), the kernel must never make it. */
    if (edit->kind == EDIT_TRUNCATE)
        reply = result;
    if (result >= 0 && (edit->kind == EDIT_OPEN || edit->kind == EDIT_CREATE))
        reply = answer_with_file(request, result, edit->flags & O_CLOEXEC);
    if (waiting->handback) {
        waiting->handback->answer = reply;
        sem_post(&waiting->handback->is_done);
    } else {
        send_answer(request->monitor, request->id, reply);
    }
    if (edit->kind == EDIT_LINK)
        close(edit->fd);
    free((char *)edit->path);
    free((char *)edit->to);
    free(waiting);
}

static bool is_wanted(const struct request *request, struct edit *edit)
{
    const struct monitor *monitor = request->monitor;

    if (!monitor->observer)
        return false;
    edit->editor = editor_of(monitor->editors, request->tid);
    return observer_wants(monitor->observer, edit);
}

static outcome hand_over(const struct request *request, struct edit edit)
{
    struct handback handback = {.answer = ANSWERED};
    struct waiting_edit waiting = {edit, *request, request->monitor->deputies ? &handback : NULL};

    if (!request_is_live(request))
        return -ESRCH;
    waiting.edit.answer = answer;
    waiting.edit.path = xstrdup(edit.path);
    waiting.edit.to = edit.to ? xstrdup(edit.to) : NULL;
    if (edit.kind == EDIT_LINK)
        waiting.edit.fd = fcntl(edit.fd, F_DUPFD_CLOEXEC, 0);
    sem_init(&handback.is_done, 0, 0);
    observer_submit(request->monitor->observer, xmemdup(&waiting, sizeof(waiting)));
    if (waiting.handback)
        TEMP_FAILURE_RETRY(sem_wait(&handback.is_done));
    return handback.answer;
}

static outcome offer(const struct request *request, struct edit edit)
{
    return is_wanted(request, &edit) ? hand_over(request, edit) : CONTINUE;
}

/* The observer goes by paths, and this one's may lead to another file or to none. */
static bool has_whole_name(const struct object *object)
{
    return object->st.st_nlink && object->path[0] == '/' && !strstr(object->path, "/.../");
}

static bool can_be_committed(const struct object *object)
{
    return has_whole_name(object) && (S_ISREG(object->st.st_mode) || S_ISLNK(object->st.st_mode));
}

static rlim_t limit_of(const struct request *request, enum __rlimit_resource resource)
{
    struct rlimit limit = {0};

    prlimit(request->tid, resource, NULL, &limit);
    return limit.rlim_cur;
}

/*
 * The kernel gives EMFILE before it creates or empties the file, and the monitor would find out
 * only afterwards. Numbers are given out from the lowest, so one near the top tells, with a margin
 * for other threads.
 */
static bool is_short_of_descriptors(const struct request *request)
{
    rlim_t limit = limit_of(request, RLIMIT_NOFILE);
    struct stat st;

    return !limit ||
           lstat(task_fd_link(request->tid, (int)(limit - limit / 32 - 1)).text, &st) == 0;
}

outcome observe_open(const struct request *request, const struct object *object,
                     struct open_how how)
{
    struct edit edit = {object->fd < 0 ? EDIT_CREATE : EDIT_OPEN, .path = object->path,
                        .flags = (int)how.flags, .mode = (mode_t)how.mode & ALLPERMS};
    struct task_status caller;

    if (object->fd < 0 ? !has_whole_name(object)
                       : !can_be_committed(object) || (how.flags & O_ACCMODE) == O_RDONLY)
        return CONTINUE;
    if ((how.flags & O_ACCMODE) == O_ACCMODE || !is_wanted(request, &edit) ||
        is_short_of_descriptors(request))
        return CONTINUE;
    if (edit.kind == EDIT_CREATE) {
        if (task_status(request->tid, &caller))
            return CONTINUE;
        edit.umask = caller.umask;
    }
    return hand_over(request, edit);
}

outcome observe_truncate(const struct request *request, const struct object *object)
{
    if (!can_be_committed(object) || request_value(request, 0) > limit_of(request, RLIMIT_FSIZE))
        return CONTINUE;
    return offer(request, (struct edit){EDIT_TRUNCATE, .path = object->path, .flags = O_WRONLY,
                                        .length = (off_t)request_value(request, 0)});
}

outcome observe_create(const struct request *request, const struct object *object, mode_t type)
{
    char target[PATH_MAX];

    if (request->monitor->observer && S_ISDIR(type))
        observer_notice(request->monitor->observer, object->path);
    /* Both of symlink's spellings have the target first. */
    if (request->call->implied_flags != S_IFLNK || !has_whole_name(object) ||
        task_read_string(request->tid, request_arg(request, 1), target, sizeof(target)))
        return CONTINUE;
    return offer(request, (struct edit){EDIT_SYMLINK, .path = object->path, .to = target});
}

outcome observe_remove(const struct request *request, const struct object *object)
{
    if (request->monitor->observer && S_ISDIR(object->st.st_mode))
        observer_notice(request->monitor->observer, object->path);
    if (request_flags(request) || !can_be_committed(object))
        return CONTINUE;
    return offer(request, (struct edit){EDIT_REMOVE, .path = object->path});
}

/* git works from the top of its work tree. */
static outcome offer_index(const struct request *request, const struct object *lock)
{
    struct edit edit = {EDIT_INDEX, .path = lock->path};
    AUTO_OBJECT struct object top = NO_OBJECT;

    if (!is_wanted(request, &edit) || resolve_cwd(request->tid, &top))
        return CONTINUE;
    edit.to = top.path;
    return hand_over(request, edit);
}

outcome observe_rename(const struct request *request, const struct object *from,
                       const struct object *to)
{
    unsigned flags = request_flags(request);

    if ((flags & ~(unsigned)RENAME_NOREPLACE) || !has_whole_name(from) || !has_whole_name(to) ||
        objects_are_same(from, to))
        return CONTINUE;
    outcome answer = str_ends(from->path, "/index.lock") ? offer_index(request, from) : CONTINUE;

    if (answer != CONTINUE)
        return answer;
    return offer(request, (struct edit){EDIT_MOVE, .path = from->path, .to = to->path,
                                        .flags = (int)flags, .mode = from->st.st_mode});
}

outcome observe_link(const struct request *request, const struct object *from,
                     const struct object *to)
{
    if ((request_flags(request) & ~(unsigned)AT_SYMLINK_FOLLOW) || S_ISDIR(from->st.st_mode) ||
        !has_whole_name(to))
        return CONTINUE;
    return offer(request,
                 (struct edit){EDIT_LINK, .path = from->path, .to = to->path, .fd = from->fd});
}

/* Setting an ACL can change it too. */
outcome observe_mode(const struct request *request, const struct object *object)
{
    struct stat st;

    if (!can_be_committed(object) || fstat(object->fd, &st) < 0 ||
        !((st.st_mode ^ object->st.st_mode) & S_IXUSR))
        return SUCCEEDED;
    outcome answer =
        offer(request, (struct edit){EDIT_MODE, .path = object->path, .mode = st.st_mode});

    return answer == ANSWERED ? ANSWERED : SUCCEEDED;
}

struct awaited_edit {
    struct edit edit;
    sem_t is_answered;
    int result;
};

static void end_wait(struct edit *edit, int result)
{
    ((struct awaited_edit *)edit)->result = result;
    sem_post(&((struct awaited_edit *)edit)->is_answered);
}

static int submit_and_wait(struct observer *observer, struct edit edit)
{
    struct awaited_edit awaited = {.edit = edit};

    awaited.edit.answer = end_wait;
    sem_init(&awaited.is_answered, 0, 0);
    observer_submit(observer, &awaited.edit);
    TEMP_FAILURE_RETRY(sem_wait(&awaited.is_answered));
    return awaited.result;
}

void observe_made(const struct request *request, struct edit edit)
{
    is_wanted(request, &edit);
}

int observe_own_move(const struct request *request, struct edit edit)
{
    if (is_wanted(request, &edit) && submit_and_wait(request->monitor->observer, edit) == 0)
        return 0;
    return or_errno(rename_or_link(&edit));
}

void observe_inherited(const struct monitor *monitor, pid_t command)
{
    struct editor editor = editor_of(monitor->editors, command);

    /* As with a shell's redirection inside the run, even git's output is an edit. */
    editor.role = ROLE_WRITES;
    FOR_EACH(rule, &monitor->rules->list) {
        struct edit edit = {EDIT_INHERITED, editor, .path = rule->path};

        if (monitor->observer && rule->is_inherited && (rule->rights & FS_WRITE_FILE) &&
            observer_wants(monitor->observer, &edit))
            submit_and_wait(monitor->observer, edit);
    }
}

outcome judge_own_sandbox(const struct request *request)
{
    editors_note_own_sandbox(request->monitor->editors, request->tid);
    return CONTINUE;
}
