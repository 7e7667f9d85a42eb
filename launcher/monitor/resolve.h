/* Finds what a path means to a thread of the run: from its directories, with its /proc/self. */
#pragma once

#include <sys/types.h>

#include "launcher/monitor/object.h"

enum {
    FIND_NO_FOLLOW = 1 << 0, /* a link at the end is the object, unless a slash follows it */
    FIND_ENTRY = 1 << 1,     /* a name in a directory is meant: never followed, never "." or ".." */
    FIND_MAY_BE_MISSING = 1 << 2, /* only the parent has to exist */
    FIND_MAY_BE_EMPTY = 1 << 3,   /* an empty path means the descriptor itself */
};

struct lookup {
    pid_t tid;
    int dirfd; /* the thread's, or AT_FDCWD */
    const char *path;
    unsigned how;
    uint64_t restrictions; /* openat2's RESOLVE_ flags */
};

/* For a path through the /proc links of a process outside the run; object->path has it. */
#define OUTSIDE_PROCESS (-EREMOTE)

/* Returns 0 or negative errno. */
MUST_CHECK int resolve(const struct lookup *lookup, struct object *object);
/* The same for a plain path, whose last link is followed. */
MUST_CHECK int resolve_name(pid_t tid, const char *path, struct object *object);
/* The same for the thread's working directory. */
MUST_CHECK int resolve_cwd(pid_t tid, struct object *object);
