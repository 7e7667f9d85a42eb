#include "launcher/monitor/walk.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/links.h"
#include "launcher/monitor/task.h"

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
        return fstat(walk->at, &object->st) < 0 ? -errno
                                                : object_name_in_parent(object, walk->at, name);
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

int walk_path(const struct lookup *lookup, int base, struct object *object)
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
