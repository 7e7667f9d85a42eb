#include "common/dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/path.h"

#define MAX_DEPTH_MEASURED 100

int make_directories(const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return 0;
    if (errno != ENOENT)
        return -errno;
    AUTO_FREE char *parent = path_parent(path);
    int error = strcmp(parent, path) == 0 ? -ENOENT : make_directories(parent);

    if (error)
        return error;
    return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : -errno;
}

int make_below(int top, const char *path)
{
    int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = or_errno(openat(top, ".", flags));

    for (struct span rest = span_str(path), step; fd >= 0 && span_take_until(&rest, '/', &step);) {
        AUTO_FREE char *name = xmemdup(step.data, step.len);
        AUTO_CLOSE int above = fd;

        mkdirat(above, name, 0700);
        fd = or_errno(openat(above, name, flags));
    }
    return fd;
}

int make_parent_below(const char *top, const char *name)
{
    AUTO_FREE char *parent = path_parent(name);
    AUTO_CLOSE int fd =
        make_directories(top) ?: or_errno(open(top, O_PATH | O_DIRECTORY | O_CLOEXEC));

    return fd < 0 ? fd : make_below(fd, parent);
}

int list_directory(int dirfd, const char *path, strings *names)
{
    AUTO_CLOSE int fd = openat(dirfd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (!dir)
        return -errno;
    take_fd(&fd);
    for (struct dirent *entry; errno = 0, (entry = readdir(dir));)
        if (!name_is_dots(entry->d_name))
            VEC_PUSH(names, xstrdup(entry->d_name));
    int error = -errno;

    closedir(dir);
    return error;
}

int list_with_suffix(const char *directory, const char *suffix, strings *paths)
{
    strings names = {0};
    int error = list_directory(AT_FDCWD, directory, &names);

    strings_sort(&names);
    FOR_EACH(name, &names)
        if (str_ends(*name, suffix))
            VEC_PUSH(paths, path_join(directory, *name));
    strings_free(&names);
    return error;
}

static bool is_mount_point(int fd)
{
    struct statx st;

    return statx(fd, "", AT_EMPTY_PATH, 0, &st) == 0 && (st.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* Opens a directory that its owner may have locked. What is mounted there is no part of a tree. */
static int open_unlocked(int parent, const char *name)
{
    AUTO_CLOSE int fd = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (fd >= 0 && is_mount_point(fd))
        return -EBUSY;
    if (fd < 0 || chmod(fd_link(fd).path, 0700) < 0)
        return -errno;
    return take_fd(&fd);
}

/*
 * Subdirectories move up to the top instead of being entered, so that depth costs neither stack nor
 * descriptors. They are renamed to numbers, and *hoisted counts them.
 */
static int remove_or_hoist(int dir, const char *name, int top, unsigned long *hoisted)
{
    char number[32];

    if (unlinkat(dir, name, 0) == 0)
        return 0;
    AUTO_CLOSE int child = errno == EISDIR ? open_unlocked(dir, name) : -errno;

    if (child < 0)
        return child;
    do {
        snprintf(number, sizeof(number), "%lu", (*hoisted)++);
    } while (faccessat(top, number, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
    return or_errno(renameat(dir, name, top, number));
}

static int remove_child(int top, const char *name, unsigned long *hoisted)
{
    strings names = {0};

    if (unlinkat(top, name, 0) == 0)
        return 0;
    AUTO_CLOSE int dir = errno == EISDIR ? open_unlocked(top, name) : -errno;
    int error = dir < 0 ? dir : list_directory(dir, ".", &names);

    for (size_t i = 0; !error && i < names.len; i++)
        error = remove_or_hoist(dir, names.at[i], top, hoisted);
    strings_free(&names);
    return error ? error : or_errno(unlinkat(top, name, AT_REMOVEDIR));
}

int empty_tree(const char *path)
{
    unsigned long hoisted = 0;
    AUTO_CLOSE int top = open_unlocked(AT_FDCWD, path);
    int error = top < 0 ? top : 0;

    for (bool emptied = false; !error && !emptied;) {
        strings names = {0};

        error = list_directory(top, ".", &names);
        for (size_t i = 0; !error && i < names.len; i++)
            error = remove_child(top, names.at[i], &hoisted);
        emptied = names.len == 0;
        strings_free(&names);
    }
    return error;
}

int remove_tree(const char *path)
{
    if (rmdir(path) == 0 || errno == ENOENT)
        return 0;
    return empty_tree(path) ?: or_errno(rmdir(path));
}

static uint64_t measured;

static int measure(const char *path, const struct stat *st, int kind, struct FTW *place)
{
    (void)path;
    if (kind != FTW_NS)
        measured += (uint64_t)st->st_blocks * S_BLKSIZE / (kind == FTW_F ? st->st_nlink ?: 1 : 1);
    return place->level < MAX_DEPTH_MEASURED ? FTW_CONTINUE : FTW_SKIP_SUBTREE;
}

uint64_t tree_size(const char *path)
{
    measured = 0;
    nftw(path, measure, MAX_DEPTH_MEASURED, FTW_PHYS | FTW_MOUNT | FTW_ACTIONRETVAL);
    return measured;
}
