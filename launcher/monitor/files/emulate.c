#include "launcher/monitor/files/emulate.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/own_entries.h"
#include "launcher/monitor/files/owned_objects.h"
#include "launcher/monitor/task/task.h"
#include "launcher/policy/own_names.h"
#include "launcher/policy/procfs.h"

bool is_own(const struct request *request, const struct object *object)
{
    return owned_has_terminal(request->monitor->owned, object) || ownership_of(request, object);
}

static bool is_multiplexer(const struct request *request, const struct object *object)
{
    return object->fd >= 0 && makes_terminals(request->monitor->rules, &object->st);
}

/* The descriptor stays bound to that process, even if another one gets its number. */
static bool is_own_setting(const struct request *request, const struct object *object)
{
    pid_t process = object->fd < 0 ? 0 : process_set_by(object->path);

    return process > 0 && (rights_at(request->monitor->rules, span_str(object->path)) & FS_READ) &&
           is_in_proc(object->fd) && task_membership(process) == TASK_INSIDE;
}

bool is_emulated(const struct request *request, const struct object *object)
{
    return is_own(request, object) || is_multiplexer(request, object) ||
           is_own_setting(request, object) ||
           shared_dir_at(request->monitor->rules, span_str(object->path));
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
    return error ?: answer_with_file(request, take_fd(&fd), flags & O_CLOEXEC);
}

/* Landlock's right to list a directory would reach everything below it. */
static bool needs_listing(const struct rules *rules, const struct object *object, uint64_t flags)
{
    return (flags & O_TMPFILE) != O_TMPFILE && is_listable(rules, object->path) &&
           !(rights_at(rules, span_str(object->path)) & FS_READ_DIR);
}

outcome emulate_open(const struct request *request, const struct object *object,
                     struct open_how how)
{
    /* These two are always spares, and opening a FIFO can block. */
    bool has_rule = S_ISDIR(object->st.st_mode) || S_ISFIFO(object->st.st_mode);

    if ((is_own(request, object) && !has_rule) || is_multiplexer(request, object) ||
        ((how.flags & O_ACCMODE) != O_RDONLY && is_own_setting(request, object)) ||
        needs_listing(request->monitor->rules, object, how.flags))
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
