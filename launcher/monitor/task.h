/* Looking into a thread of the run. Functions return negative errno on failure. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/buf.h"

struct task_status {
    pid_t process, parent, tracer;
    bool killed; /* SIGKILL was sent to its process */
    bool dead;   /* only its exit status is left */
};

MUST_CHECK int task_status(pid_t tid, struct task_status *status);

enum membership {
    TASK_GONE,
    TASK_INSIDE,
    TASK_OUTSIDE
};

/* Every thread of the run, and no other, is traced by this process. */
enum membership task_membership(pid_t tid);

/* Opens /proc/TID/NAME. */
MUST_CHECK int task_open(pid_t tid, const char *name, int flags);

MUST_CHECK int task_read(pid_t tid, uint64_t address, void *into, size_t len);
/* -ENAMETOOLONG if there is no NUL in the first `size` bytes. */
MUST_CHECK int task_read_string(pid_t tid, uint64_t address, char *into, size_t size);
