#include "common/file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "common/cleanup.h"
#include "common/path.h"

int read_all(int fd, size_t limit, struct buf *out)
{
    for (size_t total = 0;;) {
        size_t start = out->len, room = total < MIB ? total + 4 * KIB : MIB;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buf_extend(out, room), room));

        buf_truncate(out, got > 0 ? start + (size_t)got : start);
        if (got <= 0)
            return or_errno(got);
        total += (size_t)got;
        if (total > limit)
            return -EFBIG;
    }
}

int read_file(int dirfd, const char *path, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = openat(dirfd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    return fd < 0 ? -errno : read_all(fd, limit, out);
}

int open_regular_file(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return -errno;
    return S_ISREG(st.st_mode) ? reopen(fd, O_RDONLY | O_NONBLOCK) : -EINVAL;
}

int read_regular_file(const char *path, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = open_regular_file(path);

    return fd < 0 ? fd : read_all(fd, limit, out);
}

int write_all(int fd, struct span bytes)
{
    while (bytes.len) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.len));

        if (written < 0)
            return -errno;
        bytes = span_at(bytes.data + written, bytes.len - (size_t)written);
    }
    return 0;
}

int copy_all(int from, int to)
{
    uint8_t block[64 * KIB];

    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(from, block, sizeof(block)));

        if (got <= 0)
            return or_errno(got);
        int error = write_all(to, span_at(block, (size_t)got));

        if (error)
            return error;
    }
}

int reopen(int fd, int flags)
{
    return or_errno(open(fd_link(fd).path, flags | O_CLOEXEC));
}

int open_resolving(int dirfd, const char *path, int flags, uint64_t resolve)
{
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = resolve};

    return or_errno(syscall(SYS_openat2, dirfd, path, &how, sizeof(how)));
}

static void choose_temporary_name(struct new_file *file)
{
    snprintf(file->temporary, sizeof(file->temporary), NEW_FILE_PREFIX "%08x%08x",
             randombytes_random(), randombytes_random());
}

static bool is_unnamed(const struct new_file *file)
{
    return file->temporary[0] == '/';
}

/* Such a file goes with its writer, however that ends. Naming it takes /proc. */
static bool open_unnamed(struct new_file *file, mode_t mode)
{
    file->fd = openat(file->dirfd, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
    snprintf(file->temporary, sizeof(file->temporary), "%s", fd_link(file->fd).path);
    if (access(file->temporary, F_OK) < 0)
        close_fd(&file->fd);
    return file->fd >= 0;
}

int new_file_open(struct new_file *file, int dirfd, mode_t mode)
{
    file->dirfd = dirfd;
    if (open_unnamed(file, mode))
        return 0;
    choose_temporary_name(file);
    file->fd = openat(dirfd, file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return file->fd < 0 ? -errno : 0;
}

void new_file_discard(struct new_file *file)
{
    if (!is_unnamed(file))
        unlinkat(file->dirfd, file->temporary, 0);
    close_fd(&file->fd);
}

static int link_as(const struct new_file *file, const char *name)
{
    return or_errno(linkat(AT_FDCWD, fd_link(file->fd).path, file->dirfd, name, AT_SYMLINK_FOLLOW));
}

static int give_name(struct new_file *file, const char *name, unsigned how)
{
    if ((how & PUBLISH_SYNC) && fsync(file->fd) < 0)
        return -errno;
    if (is_unnamed(file)) {
        if (!(how & PUBLISH_REPLACE))
            return link_as(file, name);
        choose_temporary_name(file);
        int error = link_as(file, file->temporary);

        if (error)
            return error;
    }
    if (close(take_fd(&file->fd)) < 0)
        return -errno;
    if (how & PUBLISH_REPLACE)
        return or_errno(renameat(file->dirfd, file->temporary, file->dirfd, name));
    /* Unlike RENAME_NOREPLACE, this works in a home directory on NFS. */
    return or_errno(linkat(file->dirfd, file->temporary, file->dirfd, name, 0));
}

int new_file_publish(struct new_file *file, const char *name, unsigned how)
{
    int error = give_name(file, name, how);

    new_file_discard(file);
    return error;
}

static int copy_mode(int dirfd, const char *name, int to)
{
    struct stat st;

    return fstatat(dirfd, name, &st, 0) < 0 ? -errno : or_errno(fchmod(to, st.st_mode & 0777));
}

int publish_file(int dirfd, const char *name, struct span content, unsigned how)
{
    struct new_file file;
    mode_t mode = how & PUBLISH_EXECUTABLE ? 0777 : how & PUBLISH_SHARED ? 0666 : 0600;
    int error = new_file_open(&file, dirfd, mode);

    if (error)
        return error;
    if (how & PUBLISH_SAME_MODE)
        error = copy_mode(dirfd, name, file.fd);
    error = error ?: write_all(file.fd, content);
    if (!error)
        return new_file_publish(&file, name, how);
    new_file_discard(&file);
    return error;
}
