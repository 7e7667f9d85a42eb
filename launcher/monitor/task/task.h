/* Looking into a thread of the run. Functions return negative errno on failure. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/buf.h"
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PID_LIMIT (1 << 22) /* the kernel's PID_MAX_LIMIT */

struct task_status {
    pid_t process, parent, tracer;
    mode_t umask;
    uint64_t ignored; /* signals, as signal_bit() has them; by default too */
    uint64_t caught, blocked, pending, pending_for_process;
    bool killed; /* SIGKILL was sent to its process */
    bool exited; /* this thread has; others may not */
    bool dead;   /* only its process's exit status is left */
};

struct task_path {
    char text[64];
};

static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

MUST_CHECK int task_status(pid_t tid, struct task_status *status);
/* The process that the thread belongs to, or the thread if there is no telling. */
pid_t task_process(pid_t tid);
/* Whether this process traces the thread, and the thread can still stop for it. */
bool task_is_traced(pid_t tid);

enum membership {
    TASK_GONE,
    TASK_INSIDE,
    TASK_OUTSIDE
};

/* The run is all that descends from this process, which is a subreaper, but for its helpers. */
enum membership task_membership(pid_t tid);

struct group_members {
    size_t inside, outside;
};

/* Looks at every process of the machine. */
struct group_members task_group_members(pid_t group);

/* The number after a label, such as "\nPid:", in the fdinfo of a descriptor; or -1. */
int task_fd_info(pid_t tid, int fd, const char *label);
/* A copy of the descriptor, which shares its open file. */
MUST_CHECK int task_copy_fd(pid_t tid, int fd);

/* Opens /proc/TID/NAME. */
MUST_CHECK int task_open(pid_t tid, const char *name, int flags);

/* Opens, with O_PATH, what the thread's descriptor refers to. -EBADF if it has no such one. */
MUST_CHECK int task_open_fd(pid_t tid, int fd);
/* For these two, AT_FDCWD stands for the working directory. */
struct task_path task_fd_link(pid_t tid, int fd);
MUST_CHECK int task_name_fd(pid_t tid, int fd, char name[PATH_MAX]);

/* Appends the content of /proc/TID/NAME. */
MUST_CHECK int task_read_file(pid_t tid, const char *name, size_t limit, struct buf *out);

/* Who called the C library's plain wrapper that the thread waits in; see arch_caller_of_leaf(). */
MUST_CHECK int task_call_site(pid_t tid, uint64_t *site);

MUST_CHECK int task_read(pid_t tid, uint64_t address, void *into, size_t len);
MUST_CHECK int task_write(pid_t tid, uint64_t address, struct span bytes);
/* -ENAMETOOLONG if there is no NUL in the first `size` bytes. */
MUST_CHECK int task_read_string(pid_t tid, uint64_t address, char *into, size_t size);

/* What an inode is known by while it exists. */
struct inode_key {
    uint64_t device, inode;
};

/* A process, as records name it. */
struct actor {
    pid_t pid, parent;
    bool has_image;
    bool may_be_gone; /* by the time of the record; see recorder_follow() */
    struct inode_key image;
};

/*
 * Describes the process that a thread belongs to, as far as that can be read. image is its opened
 * /proc/TID/exe, or negative.
 */
void actor_of(pid_t tid, int image, struct actor *actor);
