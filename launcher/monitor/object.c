#include "launcher/monitor/object.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "common/cleanup.h"
#include "common/path.h"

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
