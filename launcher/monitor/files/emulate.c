#include "launcher/monitor/files/emulate.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/owned_objects.h"
#include "launcher/monitor/task/task.h"

static bool is_own(const struct request *request, const struct object *object)
{
    return owned_has(request->monitor->owned, object);
}

static bool is_multiplexer(const struct request *request, const struct object *object)
{
    return object->fd >= 0 && makes_terminals(request->monitor->rules, &object->st);
}

static bool is_free_name(const struct request *request, const struct object *object)
{
    return object->fd < 0 && shares_memory(request->monitor->rules, parent_span(object->path));
}

bool is_emulated(const struct request *request, const struct object *object)
{
    return is_own(request, object) || is_multiplexer(request, object) ||
           shares_memory(request->monitor->rules, span_str(object->path));
}

static outcome create_file(const struct request *request, const char *path, struct open_how how)
{
    bool is_named = how.flags & O_CREAT;
    struct task_status caller;
    int error = task_status(request->tid, &caller);

    if (error || !request_is_live(request))
        return -ESRCH;
    AUTO_CLOSE int fd =
        owned_create_file(request->monitor->owned, path, (int)how.flags | (is_named ? O_EXCL : 0),
                          (mode_t)how.mode & ALLPERMS & ~caller.umask);

    /* EEXIST: another process created it after our check; resolve again. */
    if (fd == -EEXIST && !(how.flags & O_EXCL))
        return request->call->judge(request);
    return fd < 0 ? fd : answer_with_fd(request, fd, how.flags & O_CLOEXEC);
}

static outcome open_again(const struct request *request, const struct object *object, int flags)
{
    if (!request_is_live(request))
        return -ESRCH;
    /* Without O_NOCTTY the terminal could become the monitor's. */
    AUTO_CLOSE int fd = reopen(object->fd, (flags & ~(O_CREAT | O_NOFOLLOW)) | O_NOCTTY);
    int error = fd < 0 ? fd : 0;

    if (!error && is_multiplexer(request, object))
        error = owned_add_terminal(request->monitor->owned, fd);
    return error ?: answer_with_fd(request, fd, flags & O_CLOEXEC);
}

outcome emulate_open(const struct request *request, const struct object *object,
                     struct open_how how)
{
    bool is_unnamed = (how.flags & O_TMPFILE) == O_TMPFILE;

    if (is_free_name(request, object) ||
        (is_unnamed && shares_memory(request->monitor->rules, span_str(object->path))))
        return create_file(request, object->path, how);
    if (is_own(request, object) || is_multiplexer(request, object))
        return open_again(request, object, (int)how.flags);
    return CONTINUE;
}

outcome judge_terminal_peer(const struct request *request)
{
    AUTO_OBJECT struct object peer = NO_OBJECT;
    int index = task_fd_info(request->tid, (int)request_arg(request, 1), "\ntty-index:");
    char path[32];

    snprintf(path, sizeof(path), "/dev/pts/%d", index);
    if (index < 0 || resolve_name(request->tid, path, &peer))
        return CONTINUE;
    if (is_own(request, &peer))
        return open_again(request, &peer, (int)request_arg(request, 3));
    return require(request, (struct action){ENCLOG__DENY__OP__WRITE, peer.st.st_mode,
                                            FS_READ_FILE | FS_WRITE_FILE, .path = peer.path});
}

outcome emulate_remove(const struct request *request, const struct object *object)
{
    if (!S_ISREG(object->st.st_mode) || !is_own(request, object))
        return CONTINUE;
    if (!request_is_live(request))
        return -ESRCH;
    return or_errno(unlinkat(AT_FDCWD, object->path, (int)request_flags(request)));
}

outcome emulate_rename(const struct request *request, const struct object *from,
                       const struct object *to)
{
    unsigned flags = request_flags(request);

    if (!is_own(request, from) || !(is_free_name(request, to) || is_own(request, to)) ||
        (flags & RENAME_WHITEOUT))
        return CONTINUE;
    if (!request_is_live(request))
        return -ESRCH;
    return or_errno(renameat2(AT_FDCWD, from->path, AT_FDCWD, to->path,
                              flags | (to->fd < 0 ? RENAME_NOREPLACE : 0)));
}

/* sem_open(3) fills in a file, and then gives it its name. */
outcome emulate_link(const struct request *request, const struct object *from,
                     const struct object *to)
{
    if (!is_own(request, from) || !is_free_name(request, to))
        return CONTINUE;
    if (!request_is_live(request))
        return -ESRCH;
    return or_errno(
        linkat(AT_FDCWD, fd_link(from->fd).path, AT_FDCWD, to->path, AT_SYMLINK_FOLLOW));
}
