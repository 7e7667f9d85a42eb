#include "launcher/monitor/task/resolve.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/monitor/task/task.h"
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#define LONGEST_CLIMB ((size_t)512) /* levels in one path */

void object_close(struct object *object)
{
    close_fd(&object->fd);
}

bool object_is_readable(const struct object *object)
{
    return access(fd_link(object->fd).path, R_OK) == 0;
}

bool objects_are_same(const struct object *a, const struct object *b)
{
    return a->fd >= 0 && b->fd >= 0 && a->st.st_dev == b->st.st_dev && a->st.st_ino == b->st.st_ino;
}

bool is_in_proc(int fd)
{
    struct statfs filesystem;

    return fstatfs(fd, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

static void append_name(struct object *object, const char *name)
{
    size_t len = strlen(object->path);

    snprintf(object->path + len, sizeof(object->path) - len, "%s%s", len > 1 ? "/" : "", name);
}

static int open_ancestor(int fd, size_t levels)
{
    char path[3 * LONGEST_CLIMB];

    for (size_t i = 0; i < levels; i++)
        memcpy(path + 3 * i, "../", 3);
    path[3 * levels - 1] = '\0';
    return or_errno(openat(fd, path, O_PATH | O_CLOEXEC));
}

/* Halves the distance each time, since a program can nest thousands of directories. */
static int name_deepest_ancestor(int fd, struct object *object)
{
    AUTO_CLOSE int nameless = -1;

    for (size_t levels = LONGEST_CLIMB;;) {
        AUTO_CLOSE int ancestor = open_ancestor(nameless < 0 ? fd : nameless, levels);
        int error = ancestor < 0 ? ancestor : fd_name(ancestor, object->path);

        if (ancestor >= 0 && error == -ENAMETOOLONG) {
            close_fd(&nameless);
            nameless = take_fd(&ancestor);
        } else if (levels == 1) {
            return ancestor < 0 ? -ENAMETOOLONG : error;
        } else {
            levels /= 2;
        }
    }
}

/* No rule has a name longer than PATH_MAX, so the deepest ancestor that has a name decides. */
static int name_directory(int fd, struct object *object)
{
    int error = fd_name(fd, object->path);

    if (error != -ENAMETOOLONG)
        return error;
    error = name_deepest_ancestor(fd, object);
    if (!error)
        append_name(object, "...");
    return error;
}

int object_adopt(struct object *object, int fd)
{
    object_close(object);
    object->fd = fd;
    if (fstat(fd, &object->st) < 0)
        return -errno;
    if (object->slash_follows && !S_ISDIR(object->st.st_mode))
        return -ENOTDIR;
    return name_directory(fd, object);
}

int object_name_in_parent(struct object *object, int parent, const char *name)
{
    int error = name_directory(parent, object);

    if (!error)
        append_name(object, name);
    return error;
}

/* Resolves a path name by name, because the kernel would take /proc/self to mean the monitor. */

#define PROC_ROOT_INODE 1
#define OPEN_PATH (O_PATH | O_CLOEXEC)

struct walk {
    const struct lookup *lookup;
    int root; /* -1 unless RESOLVE_IN_ROOT */
    int at;   /* where the walk has got to */
    struct buf path;
    size_t done; /* how much of the path is behind */
    int links;
};

static int move_to(struct walk *walk, int fd)
{
    if (fd < 0)
        return -errno;
    close_fd(&walk->at);
    walk->at = fd;
    return 0;
}

/* Puts the text in front of what is left to walk. */
static int insert_path(struct walk *walk, const char *text)
{
    AUTO_FREE char *rest = xstrdup(buf_str(&walk->path) + walk->done);

    buf_truncate(&walk->path, 0);
    buf_format(&walk->path, "%s%s", text, rest);
    walk->done = 0;
    if (text[0] != '/')
        return 0;
    return move_to(walk,
                   walk->root < 0 ? open("/", OPEN_PATH) : openat(walk->root, ".", OPEN_PATH));
}

static int insert_self(struct walk *walk, bool thread)
{
    struct task_status status;
    int error = task_status(walk->lookup->tid, &status);
    char text[64];

    if (error)
        return error;
    if (thread)
        snprintf(text, sizeof(text), "%d/task/%d", status.process, walk->lookup->tid);
    else
        snprintf(text, sizeof(text), "%d", status.process);
    return insert_path(walk, text);
}

/*
 * A link under /proc/PID leads to an object, not to a name, so the kernel has to follow it. The
 * monitor could follow those of any of the user's processes; Landlock lets the run follow its own.
 */
static int jump(struct walk *walk, const char *name, struct object *object)
{
    int error = object_name_in_parent(object, walk->at, name);

    if (error)
        return error;
    bool in_proc = span_starts(span_str(object->path), SPAN_LITERAL("/proc/"));
    pid_t owner = in_proc ? (pid_t)strtol(object->path + strlen("/proc/"), NULL, 10) : 0;
    enum membership membership = owner > 0 ? task_membership(owner) : TASK_OUTSIDE;

    if (membership != TASK_INSIDE)
        return membership == TASK_GONE ? -ENOENT : OUTSIDE_PROCESS;
    return move_to(walk, openat(walk->at, name, OPEN_PATH));
}

static bool is_magic_link(int directory, const char *name)
{
    AUTO_CLOSE int fd = open_resolving(directory, name, O_PATH, RESOLVE_NO_MAGICLINKS);

    return fd < 0;
}

static int follow(struct walk *walk, int link, const char *name, struct object *object)
{
    char target[PATH_MAX];
    struct stat directory;

    if (++walk->links > MAX_LINKS)
        return -ELOOP;
    if (fstat(walk->at, &directory) < 0)
        return -errno;
    if (is_in_proc(link)) {
        if (directory.st_ino != PROC_ROOT_INODE && is_magic_link(walk->at, name))
            return jump(walk, name, object);
        if (strcmp(name, "self") == 0 || strcmp(name, "thread-self") == 0)
            return insert_self(walk, name[0] == 't');
    }
    ssize_t len = readlinkat(link, "", target, sizeof(target) - 1);

    if (len < 0)
        return -errno;
    target[len] = '\0';
    return insert_path(walk, target);
}

static bool is_at_root(const struct walk *walk)
{
    struct stat root, here;

    return walk->root >= 0 && fstat(walk->root, &root) == 0 && fstat(walk->at, &here) == 0 &&
           root.st_dev == here.st_dev && root.st_ino == here.st_ino;
}

static bool follows_last_link(unsigned how, const struct object *object)
{
    return !(how & FIND_ENTRY) && (!(how & FIND_NO_FOLLOW) || object->slash_follows);
}

static int describe_missing(struct walk *walk, const char *name, struct object *object)
{
    int error =
        or_errno(fstat(walk->at, &object->st)) ?: object_name_in_parent(object, walk->at, name);

    if (!error && walk->lookup->parent)
        *walk->lookup->parent = take_fd(&walk->at);
    return error;
}

enum {
    WALK_ON = 1
};

/* Returns WALK_ON, 0 once the object is known, or negative errno. */
static int step(struct walk *walk, const char *name, bool last, struct object *object)
{
    unsigned how = walk->lookup->how;
    bool stays = strcmp(name, "..") == 0 && is_at_root(walk);
    AUTO_CLOSE int fd = openat(walk->at, stays ? "." : name, OPEN_PATH | O_NOFOLLOW);
    struct stat st;

    if (fd < 0 && errno == ENOENT && last && (how & FIND_MAY_BE_MISSING))
        return describe_missing(walk, name, object);
    if (fd < 0 || fstat(fd, &st) < 0)
        return -errno;
    if (S_ISLNK(st.st_mode) && (!last || follows_last_link(how, object)))
        return follow(walk, fd, name, object) ?: WALK_ON;
    if (!last)
        return move_to(walk, take_fd(&fd)) ?: WALK_ON;
    int error = object_adopt(object, take_fd(&fd));

    return error == -ENAMETOOLONG ? object_name_in_parent(object, walk->at, name) : error;
}

static int take_next_step(struct walk *walk, struct object *object)
{
    const char *start = buf_str(&walk->path) + walk->done;

    start += strspn(start, "/");
    const char *end = strchrnul(start, '/');
    bool last = !end[strspn(end, "/")];

    if (end == start)
        return object_adopt(object, take_fd(&walk->at));
    AUTO_FREE char *name = xmemdup(start, (size_t)(end - start));

    walk->done = (size_t)(end - buf_str(&walk->path));
    object->slash_follows = last && *end;
    return step(walk, name, last, object);
}

/* The base is where a relative path starts, or negative. Returns as resolve() does. */
static int walk_path(const struct lookup *lookup, int base, struct object *object)
{
    struct walk walk = {
        .lookup = lookup,
        .root = lookup->restrictions & RESOLVE_IN_ROOT ? base : -1,
        .at = -1,
    };
    int result = base < 0 ? 0 : move_to(&walk, fcntl(base, F_DUPFD_CLOEXEC, 0));

    object_close(object);
    result = result ?: insert_path(&walk, lookup->path) ?: WALK_ON;
    while (result == WALK_ON)
        result = take_next_step(&walk, object);
    close_fd(&walk.at);
    buf_free(&walk.path);
    return result;
}

#define MAX_TRIES 100

static int open_base(const struct lookup *lookup)
{
    if (lookup->dirfd == AT_FDCWD)
        return task_open(lookup->tid, "cwd", O_PATH);
    return task_open_fd(lookup->tid, lookup->dirfd);
}

static bool names_an_entry(const char *path)
{
    size_t end = strlen(path), start;

    while (end && path[end - 1] == '/')
        end--;
    for (start = end; start && path[start - 1] != '/';)
        start--;
    struct span name = span_at(path + start, end - start);

    return name.len && !span_is(name, ".") && !span_is(name, "..");
}

static int open_plainly(const struct lookup *lookup, int base, uint64_t restrictions)
{
    int flags = O_PATH | (lookup->how & (FIND_NO_FOLLOW | FIND_ENTRY) ? O_NOFOLLOW : 0);

    return open_resolving(base < 0 ? AT_FDCWD : base, lookup->path, flags, restrictions);
}

/* Whether the caller's own restrictions fail the lookup, and with what. */
static int restricted(const struct lookup *lookup, int base)
{
    AUTO_CLOSE int fd = -EAGAIN;

    /* Any rename on the machine makes the kernel give up on a ".." under restrictions. */
    for (int tries = lookup->restrictions ? MAX_TRIES : 0; tries && fd == -EAGAIN; tries--)
        fd = open_plainly(lookup, base, lookup->restrictions);
    return fd == -ELOOP || fd == -EXDEV || fd == -EINVAL ? fd : 0;
}

/* Links mean the same to every process, unless they lead into /proc or are the magic ones there. */
static bool follow_plain_links(const struct lookup *lookup, int base, struct object *object)
{
    int fd = lookup->restrictions || (lookup->how & FIND_ENTRY)
                 ? -1
                 : open_plainly(lookup, base, RESOLVE_NO_MAGICLINKS);

    return fd >= 0 && !object_adopt(object, fd) && !is_in_proc(object->fd);
}

static int resolve_from(const struct lookup *lookup, int base, struct object *object)
{
    object->slash_follows = str_ends(lookup->path, "/");
    /* Most paths have no link in them, and then one call does it. */
    int fd =
        open_plainly(lookup, base, RESOLVE_NO_SYMLINKS | (lookup->restrictions & RESOLVE_IN_ROOT));
    int error = fd < 0 ? fd : object_adopt(object, fd);

    if (error == -ELOOP && follow_plain_links(lookup, base, object))
        return 0;
    if (error == -ELOOP || error == -ENAMETOOLONG || error == -EAGAIN ||
        (error == -ENOENT && (lookup->how & FIND_MAY_BE_MISSING)))
        return walk_path(lookup, base, object);
    return error;
}

/* Calls that take an entry look it up without the slash, and differ over what that means. */
static int resolve_entry(const struct lookup *lookup, int base, struct object *object)
{
    size_t len = strlen(lookup->path);

    while (lookup->path[len - 1] == '/')
        len--;
    AUTO_FREE char *path = xmemdup(lookup->path, len);
    int error = resolve_from(&(struct lookup){lookup->tid, lookup->dirfd, path, .how = lookup->how},
                             base, object);

    object->slash_follows = lookup->path[len];
    return error;
}

int resolve(const struct lookup *lookup, struct object *object)
{
    const char *path = lookup->path;
    bool needs_base = path[0] != '/' || (lookup->restrictions & RESOLVE_IN_ROOT);

    if (!path[0] && !(lookup->how & FIND_MAY_BE_EMPTY))
        return -ENOENT;
    if ((lookup->how & FIND_ENTRY) && !names_an_entry(path))
        return -EINVAL;
    AUTO_CLOSE int base = needs_base ? open_base(lookup) : -1;

    if (needs_base && base < 0)
        return base;
    if (!path[0])
        return object_adopt(object, take_fd(&base));
    if (lookup->how & FIND_ENTRY)
        return resolve_entry(lookup, base, object);
    return restricted(lookup, base) ?: resolve_from(lookup, base, object);
}

int resolve_name(pid_t tid, const char *path, struct object *object)
{
    return resolve(&(struct lookup){.tid = tid, .dirfd = AT_FDCWD, .path = path}, object);
}

int resolve_cwd(pid_t tid, struct object *object)
{
    int fd = task_open(tid, "cwd", O_PATH);

    return fd < 0 ? fd : object_adopt(object, fd);
}
