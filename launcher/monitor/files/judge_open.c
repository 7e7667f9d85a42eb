/* Opening files. Landlock is the barrier; these say what it is about to refuse. */
#include <errno.h>
#include <fcntl.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/emulate.h"
#include "launcher/monitor/files/hidden_objects.h"
#include "launcher/monitor/files/make.h"
#include "launcher/monitor/files/observe.h"
#include "launcher/monitor/files/own_entries.h"
#include "launcher/monitor/files/packages.h"
#include "launcher/monitor/files/secret_reads.h"
#include "launcher/monitor/sockets/resolver_files.h"
#include "launcher/monitor/task/task.h"
#include "launcher/pin/stamp.h"
#include "launcher/policy/own_names.h"

#define KNOWN_OPEN_FLAGS \
    (O_ACCMODE | O_APPEND | O_ASYNC | O_CLOEXEC | O_CREAT | O_DIRECT | O_EXCL | O_NOATIME | \
     O_NOCTTY | O_NOFOLLOW | O_NONBLOCK | O_PATH | O_SYNC | O_TMPFILE | O_TRUNC | \
     KERNEL_O_LARGEFILE)

/*
 * Asking the kernel for an object's canonical name is most of a judge's time. A path without ".."
 * and without a symbolic link is its own canonical name.
 */

#define NOT_ONLY_READING (O_ACCMODE | O_CREAT | O_TRUNC | (O_TMPFILE & ~O_DIRECTORY))

/* Fails at "..", and if there is no room. */
static bool append_names(char whole[PATH_MAX], const char *path)
{
    size_t len = strcmp(whole, "/") == 0 ? 0 : strlen(whole);

    for (struct span rest = span_str(path), name; span_take_until(&rest, '/', &name);) {
        if (!name.len || span_is(name, "."))
            continue;
        if (span_is(name, "..") || len + 1 + name.len >= PATH_MAX)
            return false;
        whole[len++] = '/';
        memcpy(whole + len, name.data, name.len);
        whole[len += name.len] = '\0';
    }
    return true;
}

static bool spell_out(const struct request *request, const char *path, char whole[PATH_MAX])
{
    argument base = request->call->first.fd;
    int dirfd = base ? (int)request_arg(request, base) : AT_FDCWD;

    return (path[0] == '/' || !task_name_fd(request->tid, dirfd, whole)) &&
           append_names(whole, path);
}

static bool is_ordinary_place(const struct rules *rules, const char *path)
{
    struct span name = span_str(path);

    return (rights_at(rules, name) & FS_READ) == FS_READ && !path_within(name, "/proc") &&
           !path_within(name, "/dev") && !shared_dir_of(rules, path);
}

/* A writable place holds no pin, and its devices may be controlled. */
static bool leads_to_ordinary_file(const struct monitor *monitor, const char *path)
{
    AUTO_CLOSE int fd = open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
    struct stat st;

    /* A deputy would look beneath the rule's own directory, which may have been moved. */
    if (fd < 0 || !rules_are_current(monitor->rules, path))
        return fd == -ENOENT && !monitor->deputies;
    if (is_writable(monitor->rules, path))
        return true;
    if (fstat(fd, &st) < 0 || is_device(st.st_mode))
        return false;
    /* Where names ignore case, a user's file could be in a pin under another spelling. */
    return !S_ISREG(st.st_mode) ||
           (only_root_writes(&st) && !pins_must_check(monitor->pins, path, &st));
}

/* The quick answer to most opens. Landlock still decides, so a mistake would cost a record. */
outcome judge_plain_read(const struct request *request)
{
    const struct monitor *monitor = request->monitor;
    unsigned flags = request_flags(request), renames = monitor->renames;
    char path[PATH_MAX], whole[PATH_MAX] = "/";

    if ((flags & (NOT_ONLY_READING | ~(unsigned)KNOWN_OPEN_FLAGS)) ||
        request_read_path(request, path) || !spell_out(request, path, whole) ||
        !is_ordinary_place(monitor->rules, whole) || packages_watch(monitor->packages, whole) ||
        secret_reads_watch(monitor->secret_reads, whole))
        return UNDECIDED;
    if (is_resolver_file(path))
        return UNDECIDED;
    bool meets_no_link = (flags & O_NOFOLLOW) && !strchr(path, '/');

    if (meets_no_link && is_writable(monitor->rules, whole)
            ? !rules_are_current(monitor->rules, whole)
            : !leads_to_ordinary_file(monitor, whole))
        return UNDECIDED;
    /* What was spelled out has lost a slash or a dot at the end. */
    if (!monitor->deputies || !*path_name(path) || name_is_dots(path_name(path)))
        return CONTINUE;
    return make_plain_read(request, whole, renames);
}

static bool opens_unnamed_file(uint64_t flags)
{
    return (flags & O_TMPFILE) == O_TMPFILE;
}

static bool opens_exclusively(uint64_t flags)
{
    return (flags & O_CREAT) && (flags & O_EXCL);
}

static bool changes_content(uint64_t flags)
{
    return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
}

/* EEXIST, ELOOP, EISDIR, ENOTDIR and EINVAL, which are no denials. */
static bool fails_before_landlock(uint64_t flags, mode_t mode)
{
    if (opens_exclusively(flags) || S_ISLNK(mode))
        return true;
    if (!S_ISDIR(mode))
        return flags & O_DIRECTORY;
    if (opens_unnamed_file(flags))
        return (flags & O_ACCMODE) == O_RDONLY;
    return changes_content(flags) || (flags & O_CREAT);
}

static uint64_t rights_to_open(uint64_t flags, mode_t mode)
{
    if (S_ISDIR(mode) && !opens_unnamed_file(flags))
        return FS_READ_DIR;
    return ((flags & O_ACCMODE) != O_WRONLY ? FS_READ_FILE : 0) |
           ((flags & O_ACCMODE) != O_RDONLY ? FS_WRITE_FILE : 0) |
           ((flags & O_TRUNC) && S_ISREG(mode) ? FS_TRUNCATE : 0);
}

struct path_search search_to_open(const struct request *request, struct open_how how)
{
    struct path_search search = {
        .op = changes_content(how.flags) ? ENCLOG__DENY__OP__WRITE : ENCLOG__DENY__OP__READ,
        .operand = request->call->first,
        .restrictions = how.resolve,
    };

    if (opens_unnamed_file(how.flags))
        search.op = ENCLOG__DENY__OP__CREATE;
    if ((how.flags & O_NOFOLLOW) || opens_exclusively(how.flags))
        search.how |= FIND_NO_FOLLOW;
    if (how.flags & O_CREAT)
        search.how |= FIND_MAY_BE_MISSING;
    return search;
}

/* glibc's tmpfile(3) ignores TMPDIR. Its file can never get a name, so any place will do. */
static bool is_tmpfile(uint64_t flags, const struct object *object)
{
    return (flags & ~(uint64_t)(O_CLOEXEC | O_LARGEFILE)) == (O_TMPFILE | O_EXCL | O_RDWR) &&
           strcmp(object->path, "/tmp") == 0;
}

static outcome answer_with_tmpfile(const struct request *request, uint64_t flags)
{
    AUTO_CLOSE int directory =
        open_resolving(AT_FDCWD, request->monitor->temporary, O_PATH, RESOLVE_NO_SYMLINKS);
    AUTO_CLOSE int fd =
        directory < 0 ? directory : or_errno(openat(directory, ".", (int)flags | O_CLOEXEC, 0600));

    return fd < 0 ? fd : answer_with_fd(request, fd, flags & O_CLOEXEC);
}

/* An agent may be JavaScript, so what is read from a user's pin is checked like a program. */
static outcome judge_drift(const struct request *request, const struct object *object)
{
    struct pins *pins = request->monitor->pins;
    struct hashed_file file;

    if (!pins_must_check(pins, object->path, &object->st))
        return CONTINUE;
    enum reason reason = pins_admit(pins, object->fd, object->path, &file);

    if (!reason)
        return CONTINUE;
    if (!object_is_readable(object))
        return -EACCES; /* File permissions refuse it. */
    return deny_object(request, ENCLOG__DENY__OP__READ, object, reason);
}

static outcome judge_existing(const struct request *request, Enclog__Deny__Op op,
                              const struct object *object, uint64_t flags)
{
    if (request->monitor->temporary && is_tmpfile(flags, object))
        return answer_with_tmpfile(request, flags);
    outcome answer =
        changes_content(flags) ? judge_memory_file(request, object, (int)flags) : UNDECIDED;

    if (answer == UNDECIDED)
        answer = require_own_process(request, op, object);
    if (answer == CONTINUE)
        answer = require(request, action_on(op, object, rights_to_open(flags, object->st.st_mode)));
    return answer == CONTINUE ? judge_drift(request, object) : answer;
}

static outcome judge_opening(const struct request *request, struct open_how how)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct path_search search = search_to_open(request, how);
    outcome answer = how.flags & O_PATH ? CONTINUE : find_object(request, search, &object);

    if (answer != UNDECIDED)
        return answer;
    if (object.fd < 0
            ? object.slash_follows
            : name_is_anonymous(object.path) || fails_before_landlock(how.flags, object.st.st_mode))
        return CONTINUE;
    answer =
        require_visible(request, object.fd < 0 ? ENCLOG__DENY__OP__CREATE : search.op, &object);
    if (answer == CONTINUE)
        answer = emulate_open(request, &object, how);
    if (answer == CONTINUE)
        answer = packages_open(request, &object, how.flags);
    if (answer != CONTINUE)
        return answer;
    if (object.fd >= 0)
        answer = judge_existing(request, search.op, &object, how.flags);
    else
        answer = require(request,
                         (struct action){ENCLOG__DENY__OP__CREATE, S_IFREG, .path = object.path});
    if (answer == CONTINUE)
        answer = secret_reads_note_open(request, &object, how.flags);
    if (answer == CONTINUE)
        answer = own_create_file(request, &object, how);
    return answer == CONTINUE ? observe_open(request, &object, how) : answer;
}

outcome judge_open(const struct request *request)
{
    unsigned flags = request_flags(request), mode = flags & O_ACCMODE;

    /* The kernel ignores an unknown flag here, until a newer one gives it a meaning. */
    if (flags & ~(unsigned)KNOWN_OPEN_FLAGS)
        return -EINVAL;
    outcome answer = open_resolver_file(request, flags & ~(unsigned)KERNEL_O_LARGEFILE);

    if (answer == UNDECIDED)
        answer = judge_opening(
            request, (struct open_how){.flags = flags, .mode = request_value(request, 0)});
    /* Last, so that what the policy refuses anyway is logged with its path. */
    if (answer == CONTINUE && (flags & O_TRUNC) && mode != O_WRONLY && mode != O_RDWR &&
        !landlock_judges_truncation(request))
        return deny_call(request, EACCES, REASON_TRUNCATE_UNCONFINED);
    return answer;
}

/* The kernel checks these only in openat2, and would not if the monitor made the call. */
static int check_open_how(struct open_how how)
{
    bool creates = (how.flags & O_CREAT) || opens_unnamed_file(how.flags);

    if ((how.flags & ~(uint64_t)KNOWN_OPEN_FLAGS) ||
        (how.mode & ~(uint64_t)(creates ? ALLPERMS : 0)))
        return -EINVAL;
    return (how.resolve & RESOLVE_CACHED) && (creates || (how.flags & O_TRUNC)) ? -EAGAIN : 0;
}

int read_open_how(const struct request *request, struct open_how *how)
{
    *how = (struct open_how){.flags = request_flags(request), .mode = request_value(request, 0)};
    if (request->call->judge != judge_openat2)
        return 0;
    if (request_value(request, 1) < sizeof(*how))
        return -EINVAL;
    return task_read(request->tid, request_value(request, 0), how, sizeof(*how))
               ?: check_open_how(*how);
}

outcome judge_openat2(const struct request *request)
{
    struct open_how how;

    /* Its flags are in memory, so O_TRUNC could be added after the check in judge_open(). */
    if (!landlock_judges_truncation(request))
        return -ENOSYS;
    return read_open_how(request, &how) ?: judge_opening(request, how);
}

bool open_may_block(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct open_how how;

    if (read_open_how(request, &how))
        return false;
    if ((how.flags & O_NONBLOCK) || (how.flags & O_ACCMODE) == O_RDWR)
        return false;
    return find_object(request, search_to_open(request, how), &object) == UNDECIDED &&
           S_ISFIFO(object.st.st_mode) && !name_is_anonymous(object.path);
}
