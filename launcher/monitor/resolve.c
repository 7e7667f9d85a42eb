#include "launcher/monitor/resolve.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/monitor/task.h"
#include "launcher/monitor/walk.h"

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
    int error = resolve_from(&(struct lookup){lookup->tid, lookup->dirfd, path, lookup->how, 0},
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
