/* Whole-file input and output. Functions return 0 or a descriptor, or negative errno. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "common/buf.h"

static inline bool is_device(mode_t mode)
{
    return S_ISCHR(mode) || S_ISBLK(mode);
}

/* Appends all that is left to read; -EFBIG past the limit. */
MUST_CHECK int read_all(int fd, size_t limit, struct buf *out);
MUST_CHECK int read_file(int dirfd, const char *path, size_t limit, struct buf *out);
/* These two are for a name that may lead to a FIFO or a device, and give -EINVAL if it does. */
MUST_CHECK int open_regular_file(const char *path);
MUST_CHECK int read_regular_file(const char *path, size_t limit, struct buf *out);
MUST_CHECK int write_all(int fd, struct span bytes);
MUST_CHECK int copy_all(int from, int to);

/* openat2(2), with O_CLOEXEC added. */
int open_resolving(int dirfd, const char *path, int flags, uint64_t resolve);

/* Opens what a descriptor refers to, even an O_PATH one, with O_CLOEXEC added. */
int reopen(int fd, int flags);

/* A file that gets its name only when it is whole. No symlink is followed to write it. */
struct new_file {
    int dirfd, fd;
    char temporary[32]; /* opens it meanwhile, from dirfd */
};

/* Of its name before a rename, and all along on a filesystem without O_TMPFILE. */
#define NEW_FILE_PREFIX ".new-"

enum publish {
    PUBLISH_KEEP = 0, /* -EEXIST if the name is taken */
    PUBLISH_REPLACE = 1,
    PUBLISH_SYNC = 2,
    /* The rest are for publish_file(). */
    PUBLISH_SHARED = 4,     /* with the mode that the umask gives */
    PUBLISH_EXECUTABLE = 8, /* also that, for a program */
    PUBLISH_SAME_MODE = 16, /* as the file that it replaces */
};

MUST_CHECK int new_file_open(struct new_file *file, int dirfd, mode_t mode);
/* Both of these end the file's life; nothing is left behind on failure. */
MUST_CHECK int new_file_publish(struct new_file *file, const char *name, unsigned how);
void new_file_discard(struct new_file *file);

/* The three steps above, for a file whose content is at hand. It is private unless shared. */
MUST_CHECK int publish_file(int dirfd, const char *name, struct span content, unsigned how);
