/*
 * In a run that hides something, the calls that add, remove or move a name, or truncate a file.
 * Each path is read once more, and what it led to is both checked and acted on. The deputy gets a
 * directory and a last name, so the kernel finds the errors that it would have found.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/cleanup.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/deputies.h"
#include "launcher/monitor/files/hidden_objects.h"
#include "launcher/monitor/files/make.h"
#include "launcher/monitor/task/task.h"

void entry_close(struct dir_entry *entry)
{
    object_close(&entry->directory);
    object_close(&entry->object);
}

static const char *last_name(const char *path)
{
    const char *end = path + strlen(path);

    while (end > path && end[-1] == '/')
        end--;
    while (end > path && end[-1] != '/')
        end--;
    return end;
}

/* For "/", "." and ".." the object stays without a path: no call succeeds on those. */
static int look_at_entry(struct dir_entry *entry)
{
    AUTO_FREE char *name = xmemdup(entry->name, strcspn(entry->name, "/"));
    struct object *object = &entry->object;

    if (!*name || name_is_dots(name))
        return 0;
    object->fd = or_errno(openat(entry->directory.fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (object->fd < 0 && object->fd != -ENOENT && object->fd != -ENAMETOOLONG)
        return object->fd;
    if (object->fd >= 0 && fstat(object->fd, &object->st) < 0)
        return -errno;
    return object_name_in_parent(object, entry->directory.fd, name);
}

outcome entry_find(const struct request *request, struct path_search search,
                   struct dir_entry *entry)
{
    int error = task_read_string(request->tid, request_arg(request, search.operand.path),
                                 entry->path, sizeof(entry->path));

    if (error || !entry->path[0])
        return error ?: -ENOENT;
    entry->name = last_name(entry->path);
    AUTO_FREE char *directory = xformat("%.*s.", (int)(entry->name - entry->path), entry->path);
    struct lookup lookup = {
        .tid = request->tid,
        .dirfd = search.operand.fd ? (int)request_arg(request, search.operand.fd) : AT_FDCWD,
        .path = entry->name[0] == '/' ? "/" : directory,
        .restrictions = search.restrictions,
    };

    search.monitor_acts = true;
    error = resolve(&lookup, &entry->directory) ?: look_at_entry(entry);
    return error ? answer_to_failed_search(request, search, &entry->directory, error) : CONTINUE;
}

static outcome find(const struct request *request, Enclog__Deny__Op op, struct operand operand,
                    struct dir_entry *entry)
{
    return entry_find(request, (struct path_search){.op = op, .operand = operand}, entry);
}

static int make_raw_call(void *context)
{
    const long *call = context;

    return or_errno(syscall(call[0], call[1], call[2], call[3], call[4], call[5]));
}

/* Takes the call's number, and up to five arguments. */
#define MAKE(request, ...) \
    (request_is_live(request) ? deputy_call(request, make_raw_call, (long[6]){__VA_ARGS__}) \
                              : -ESRCH)
#define AT_ENTRY(entry) (entry).directory.fd, (long)(entry).name

/* The call is not made, since the user could save the file just before it. */
static bool is_missing_and_hidden(const struct request *request, const struct dir_entry *entry)
{
    return entry->object.fd < 0 && is_hidden(request->monitor, &entry->object);
}

/* Both of symlink's spellings have the target first. */
static outcome make_symlink(const struct request *request, const struct dir_entry *entry)
{
    char target[PATH_MAX];

    if (entry->object.fd < 0 && hidden_behind(request->monitor->rules->hidden, entry->object.path))
        return deny_object(request, ENCLOG__DENY__OP__CREATE, &entry->object, REASON_HIDDEN);
    return task_read_string(request->tid, request_arg(request, 1), target, sizeof(target))
               ?: MAKE(request, SYS_symlinkat, (long)target, AT_ENTRY(*entry));
}

static outcome make_node(const struct request *request, const struct dir_entry *entry)
{
    bool is_mkdir = request->call->implied_flags == S_IFDIR;
    mode_t mode = is_mkdir ? (mode_t)request_value(request, 0) : request_flags(request);
    long device = (long)request_arg(request, request->call->flags + 1);
    struct creation creation;
    int error = deputy_creation(request, entry->directory.fd, mode, &creation)
                    ?: MAKE(request, is_mkdir ? SYS_mkdirat : SYS_mknodat, AT_ENTRY(*entry),
                            creation.mode, device);

    if (error || !creation.lacking)
        return error;
    AUTO_CLOSE int made = openat(entry->directory.fd, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    creation_complete(&creation, made);
    return SUCCEEDED;
}

outcome make_create(const struct request *request)
{
    AUTO_ENTRY struct dir_entry entry = NO_ENTRY;
    Enclog__Deny__Op op = ENCLOG__DENY__OP__CREATE;
    outcome answer = find(request, op, request->call->first, &entry);

    if (answer != CONTINUE)
        return answer;
    /* mkdir -p asks for every directory on its way. */
    if (is_hidden(request->monitor, &entry.object))
        return entry.object.fd >= 0 ? -EEXIST
                                    : deny_object(request, op, &entry.object, REASON_HIDDEN);
    return request->call->implied_flags == S_IFLNK ? make_symlink(request, &entry)
                                                   : make_node(request, &entry);
}

outcome make_remove(const struct request *request)
{
    AUTO_ENTRY struct dir_entry entry = NO_ENTRY;
    Enclog__Deny__Op op = ENCLOG__DENY__OP__REMOVE;
    outcome answer = find(request, op, request->call->first, &entry);

    if (answer == CONTINUE)
        answer = is_missing_and_hidden(request, &entry)
                     ? -ENOENT
                     : require_visible(request, op, &entry.object);
    if (answer != CONTINUE)
        return answer;
    return MAKE(request, SYS_unlinkat, AT_ENTRY(entry), request_flags(request));
}

outcome make_rename(const struct request *request)
{
    AUTO_ENTRY struct dir_entry from = NO_ENTRY, to = NO_ENTRY;
    Enclog__Deny__Op op = ENCLOG__DENY__OP__RENAME;
    outcome answer = find(request, op, request->call->first, &from);

    if (answer == CONTINUE)
        answer = find(request, op, request->call->second, &to);
    if (answer == CONTINUE)
        answer = is_missing_and_hidden(request, &from)
                     ? -ENOENT
                     : require_visible_pair(request, op, &from.object, &to.object);
    if (answer != CONTINUE)
        return answer;
    return MAKE(request, SYS_renameat2, AT_ENTRY(from), AT_ENTRY(to), request_flags(request));
}

outcome make_link(const struct request *request)
{
    AUTO_OBJECT struct object from = NO_OBJECT;
    AUTO_ENTRY struct dir_entry to = NO_ENTRY;
    struct path_search source = search_to_link(request);

    if (request_flags(request) & ~(unsigned)(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    source.monitor_acts = true;
    outcome answer = find_object(request, source, &from);

    if (answer == UNDECIDED)
        answer = find(request, source.op, request->call->second, &to);
    if (answer == CONTINUE)
        answer = require_visible_pair(request, source.op, &from, &to.object);
    if (answer != CONTINUE)
        return answer;
    struct fd_link link = fd_link(from.fd);

    return MAKE(request, SYS_linkat, AT_FDCWD, (long)link.path, AT_ENTRY(to), AT_SYMLINK_FOLLOW);
}

/* The kernel would go by the monitor's limit. */
static bool passes_size_limit(const struct request *request, const struct object *object,
                              off_t length)
{
    struct rlimit limit;

    return length > object->st.st_size && !prlimit(request->tid, RLIMIT_FSIZE, NULL, &limit) &&
           (rlim_t)length > limit.rlim_cur;
}

outcome make_truncate(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct path_search search = {ENCLOG__DENY__OP__WRITE, request->call->first,
                                 .monitor_acts = true};
    off_t length = (off_t)request_value(request, 0);
    outcome answer = find_object(request, search, &object);

    if (answer == UNDECIDED)
        answer = require_visible(request, search.op, &object);
    if (answer != CONTINUE)
        return answer;
    struct fd_link link = fd_link(object.fd);

    if (!passes_size_limit(request, &object, length))
        return MAKE(request, SYS_truncate, (long)link.path, length);
    if (request_is_live(request))
        tgkill(task_process(request->tid), request->tid, SIGXFSZ);
    return -EFBIG;
}
