/*
 * In a run that hides something, the opens. The path is read once more, and the object that it led
 * to is both checked and opened: by a deputy, so that Landlock has its say.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/deputies.h"
#include "launcher/monitor/files/editors.h"
#include "launcher/monitor/files/hidden_objects.h"
#include "launcher/monitor/files/make.h"
#include "launcher/monitor/sockets/blocking_connect.h"
#include "launcher/monitor/task/task.h"
#include "launcher/policy/procfs.h"

#define CONTROLLING_TERMINAL makedev(5, 0)
#define MEMORY_MAJOR 1 /* /dev/null and the like */
#define PTS_MAJOR 136
#define MOST_TRIES 100

static const struct rule *rule_to_read(const struct rules *rules, const char *path)
{
    FOR_EACH(rule, &rules->list)
        if ((rule->rights & FS_READ) == FS_READ && path_within(span_str(path), rule->path))
            return rule;
    return NULL;
}

/*
 * No deputy is needed: the kernel finds the file beneath a rule's inode, which is all that Landlock
 * would ask. A rename meanwhile could have made the path mean another file than the caller's.
 */
outcome make_plain_read(const struct request *request, const char *path, unsigned renames)
{
    struct monitor *monitor = request->monitor;
    const struct rule *rule = rule_to_read(monitor->rules, path);
    int flags = (int)request_flags(request);
    struct stat st;

    if (!rule || editors_sandbox_of(monitor->editors, request->tid))
        return CONTINUE;
    const char *below = path + strlen(rule->path);
    AUTO_CLOSE int found = open_resolving(rule->fd, *below ? below + 1 : ".", O_PATH,
                                          RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);

    if (found < 0 || fstat(found, &st) < 0 || !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)) ||
        renames % 2 || renames != monitor->renames ||
        hidden_file(monitor->rules->hidden, path, found, &st))
        return CONTINUE;
    AUTO_CLOSE int fd = reopen(found, flags & ~O_NOFOLLOW);

    return fd < 0 ? fd : answer_with_fd(request, fd, flags & O_CLOEXEC);
}

struct opening {
    int directory;
    const char *name;
    int flags;
    mode_t mode;
};

/* Without O_NOCTTY a terminal could become the monitor's. */
static int open_now(void *context)
{
    const struct opening *opening = context;

    return or_errno(openat(opening->directory, opening->name, opening->flags | O_NOCTTY | O_CLOEXEC,
                           opening->mode));
}

static int open_by_deputy(const struct request *request, struct opening opening)
{
    return request_is_live(request) ? deputy_call(request, open_now, &opening) : -ESRCH;
}

static int create_by_deputy(const struct request *request, int directory, const char *name,
                            struct open_how how)
{
    struct creation creation;
    int fd = deputy_creation(request, directory, (mode_t)how.mode & ALLPERMS, &creation)
                 ?: open_by_deputy(
                        request, (struct opening){directory, name, (int)how.flags, creation.mode});

    if (fd >= 0)
        creation_complete(&creation, fd);
    return fd;
}

static int reopen_by_deputy(const struct request *request, int fd, int flags)
{
    return open_by_deputy(request, (struct opening){AT_FDCWD, fd_link(fd).path, .flags = flags});
}

/* A FIFO waits for its other end, and a serial line for its carrier. */

struct slow_open {
    int fd, flags, result;
    pthread_t thread;
};

static void *open_slowly(void *context)
{
    struct slow_open *open = context;

    let_ticks_in();
    open->result = reopen(open->fd, open->flags | O_NOCTTY);
    return NULL;
}

/* The thread inherits the deputy's domain. */
static int start_slow_open(void *context)
{
    struct slow_open *open = context;

    return -pthread_create(&open->thread, NULL, open_slowly, open);
}

static bool can_block(const struct object *object, uint64_t flags)
{
    if ((flags & O_NONBLOCK) || name_is_anonymous(object->path))
        return false;
    return S_ISFIFO(object->st.st_mode) ||
           (is_device(object->st.st_mode) && major(object->st.st_rdev) != MEMORY_MAJOR);
}

static int reopen_slowly(const struct request *request, int fd, int flags)
{
    struct slow_open open = {fd, flags, .result = -EIO};
    int error = deputy_call(request, start_slow_open, &open);

    if (!error)
        join_for(request, open.thread);
    return error ?: open.result;
}

static dev_t terminal_of(pid_t tid)
{
    AUTO_BUF struct buf stat = {0};
    uint64_t number = 0;

    if (task_read_file(tid, "stat", 4 * KIB, &stat))
        return 0;
    /* After the name come the state, the parent, the group, the session and the terminal. */
    struct span rest = span_str(strrchr(buf_str(&stat), ')') ?: ""), word = {0};

    for (int i = 0; i < 6; i++)
        if (!span_take_word(&rest, &word))
            return 0;
    return span_number(word, 10, &number) ? number : 0;
}

static int find_terminal(const struct rules *rules, dev_t device)
{
    AUTO_FREE char *path = xformat("/dev/pts/%u", minor(device));
    struct stat st;

    FOR_EACH(rule, &rules->list)
        if (rule->is_inherited && !fstat(rule->fd, &st) && S_ISCHR(st.st_mode) &&
            st.st_rdev == device)
            return reopen(rule->fd, O_PATH);
    return major(device) == PTS_MAJOR ? or_errno(open(path, O_PATH | O_CLOEXEC)) : -ENXIO;
}

/* /dev/tty is the opener's terminal, so the deputy's open may only tell what Landlock says. */
static int open_terminal(const struct request *request, const struct object *object, int flags)
{
    AUTO_CLOSE int own = reopen_by_deputy(request, object->fd, flags);
    dev_t device = terminal_of(request->tid);

    if (own < 0 && own != -ENXIO && own != -EIO)
        return own;
    if (!device || device == terminal_of(getpid()))
        return device ? take_fd(&own) : -ENXIO;
    AUTO_CLOSE int terminal = find_terminal(request->monitor->rules, device);

    return terminal < 0 ? terminal : reopen(terminal, flags | O_NOCTTY);
}

/* A deputy's domain is not the run's own, so Landlock keeps it from the run's processes. */
static int open_process_file(const struct request *request, const struct object *object, int flags,
                             pid_t process)
{
    AUTO_CLOSE int status = task_open(process, "status", O_PATH);
    AUTO_CLOSE int probe = status < 0 ? status : reopen_by_deputy(request, status, O_RDONLY);

    if (probe < 0)
        return probe;
    if (editors_sandbox_of(request->monitor->editors, request->tid) &&
        task_process(process) != task_process(request->tid))
        return -EACCES;
    return reopen(object->fd, flags);
}

/* Nothing keeps a deputy from the monitor's process, which it is part of. */
static int open_in_proc(const struct request *request, const struct object *object, int flags)
{
    pid_t revealed = process_revealed_by(object->path);

    if (!path_within(span_str(object->path), "/proc"))
        return -EACCES;
    const char *below = object->path + strlen("/proc");
    pid_t owner = *below ? (pid_t)strtol(below + 1, NULL, 10) : 0;

    if (revealed > 0 && task_membership(revealed) == TASK_INSIDE && !(flags & O_ACCMODE))
        return open_process_file(request, object, flags, revealed);
    if (owner > 0 && task_process(owner) == getpid() &&
        (revealed || (flags & O_ACCMODE) || !(object->st.st_mode & S_IROTH)))
        return -EACCES;
    return reopen_by_deputy(request, object->fd, flags);
}

enum {
    WOULD_BLOCK = -EINPROGRESS,
    WAS_CREATED_MEANWHILE = -ESTALE,
};

/* These return a descriptor, or negative errno. */

static int open_existing(const struct request *request, const struct object *object,
                         struct open_how how, bool may_wait)
{
    int flags = (int)how.flags & ~(O_CREAT | O_NOFOLLOW); /* both are about the name */

    if ((how.flags & O_CREAT) && (how.flags & O_EXCL))
        return -EEXIST;
    if ((how.flags & O_CREAT) && S_ISDIR(object->st.st_mode))
        return -EISDIR;
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return create_by_deputy(request, object->fd, ".", how);
    if (S_ISCHR(object->st.st_mode) && object->st.st_rdev == CONTROLLING_TERMINAL)
        return open_terminal(request, object, flags);
    if (is_in_proc(object->fd))
        return open_in_proc(request, object, flags);
    if (can_block(object, how.flags))
        return may_wait ? reopen_slowly(request, object->fd, flags) : WOULD_BLOCK;
    return reopen_by_deputy(request, object->fd, flags);
}

/* With O_EXCL the kernel follows no link, and opens no file that was not checked. */
static int open_missing(const struct request *request, int directory, const struct object *object,
                        struct open_how how)
{
    bool is_exclusive = how.flags & O_EXCL;

    how.flags |= O_EXCL;
    int fd = create_by_deputy(request, directory, path_name(object->path), how);

    return fd == -EEXIST && !is_exclusive ? WAS_CREATED_MEANWHILE : fd;
}

/* The kernel gives EMFILE before it creates or empties the file. */
static bool has_free_descriptor(pid_t tid)
{
    struct rlimit limit = {0};
    struct stat st;

    prlimit(tid, RLIMIT_NOFILE, NULL, &limit);
    for (rlim_t fd = limit.rlim_cur; fd--;)
        if (lstat(task_fd_link(tid, (int)fd).text, &st) < 0)
            return true;
    return false;
}

/* With O_CREAT, a slash at the end is refused before the last name is looked up. */
static outcome refuse_slash(const struct request *request, struct path_search search)
{
    AUTO_ENTRY struct dir_entry entry = NO_ENTRY;
    char path[PATH_MAX];

    if (request_read_path(request, path) || !str_ends(path, "/"))
        return UNDECIDED;
    outcome answer = entry_find(request, search, &entry);

    if (answer != CONTINUE)
        return answer;
    return entry.object.path[0] ? -EISDIR : UNDECIDED;
}

static outcome try_open(const struct request *request, struct open_how how, bool may_wait)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    AUTO_CLOSE int directory = -1;
    struct path_search search = search_to_open(request, how);

    search.monitor_acts = true;
    search.parent = &directory;
    outcome answer = how.flags & O_CREAT ? refuse_slash(request, search) : UNDECIDED;

    if (answer != UNDECIDED)
        return answer;
    answer = find_object(request, search, &object);
    /* The same slash, in the text of a link. */
    if ((how.flags & O_CREAT) && object.slash_follows &&
        answer == (object.fd < 0 ? UNDECIDED : -ENOTDIR))
        return -EISDIR;
    if (answer == UNDECIDED)
        answer =
            require_visible(request, object.fd < 0 ? ENCLOG__DENY__OP__CREATE : search.op, &object);
    if (answer != CONTINUE)
        return answer;
    int fd = object.fd < 0 ? open_missing(request, directory, &object, how)
                           : open_existing(request, &object, how, may_wait);

    return fd < 0 ? fd : answer_with_file(request, fd, how.flags & O_CLOEXEC);
}

/* The kernel checks the flags before it finds that there is no path. */
static int check_flags(struct open_how how)
{
    AUTO_CLOSE int fd = or_errno(open("", (int)how.flags | O_CLOEXEC, 0));

    /* seccomp cannot hand over such a descriptor. Callers fall back to openat, as on old kernels.
     */
    if (how.flags & O_PATH)
        return -ENOSYS;
    return fd == -EINVAL ? fd : 0;
}

/* It holds no lock, so it creates nothing. */
static outcome open_in_own_thread(const struct request *request)
{
    struct open_how how;
    int error = read_open_how(request, &how) ?: check_flags(how);

    if (error)
        return error;
    how.flags &= ~(uint64_t)O_CREAT;
    return try_open(request, how, true);
}

outcome make_open(const struct request *request)
{
    struct open_how how;
    outcome answer = read_open_how(request, &how) ?: check_flags(how) ?: WAS_CREATED_MEANWHILE;

    if (answer == WAS_CREATED_MEANWHILE && (how.flags & (O_CREAT | O_TRUNC)) &&
        !has_free_descriptor(request->tid))
        return -EMFILE;
    for (int i = 0; i < MOST_TRIES && answer == WAS_CREATED_MEANWHILE; i++)
        answer = try_open(request, how, false);
    return answer == WOULD_BLOCK ? answer_in_own_thread(request, open_in_own_thread) : answer;
}
