/* Finds what a path means to a thread of the run: from its directories, with its /proc/self. */
#pragma once

#include <sys/types.h>

#include "common/span.h"
#include <limits.h>
#include <sys/stat.h>

/* A file that the monitor holds open while it judges it, with its canonical name. */

#define OBJECT_PATH_MAX (PATH_MAX + NAME_MAX + 8)

struct object {
    int fd;         /* O_PATH; -1 if the object is missing */
    struct stat st; /* the parent's if the object is missing */
    bool slash_follows;
    char path[OBJECT_PATH_MAX]; /* canonical; "..." stands for what is too deep to name */
};

#define AUTO_OBJECT __attribute__((cleanup(object_close)))
#define NO_OBJECT ((struct object){.fd = -1})

/* Describes an open file, and takes over its descriptor. Returns 0 or negative errno. */
MUST_CHECK int object_adopt(struct object *object, int fd);
/* For a file that is missing, or whose own name is too long to ask for. */
MUST_CHECK int object_name_in_parent(struct object *object, int parent, const char *name);
bool is_in_proc(int fd);
/* Whether its permissions let the user read it. */
bool object_is_readable(const struct object *object);
/* Whether both are open, and are one file. */
bool objects_are_same(const struct object *a, const struct object *b);
void object_close(struct object *object);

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
    int *parent;           /* unless NULL, gets the directory of a missing object, to be closed */
};

/* For a path through the /proc links of a process outside the run; object->path has it. */
#define OUTSIDE_PROCESS (-EREMOTE)

/* Returns 0 or negative errno. */
MUST_CHECK int resolve(const struct lookup *lookup, struct object *object);
/* The same for a plain path, whose last link is followed. */
MUST_CHECK int resolve_name(pid_t tid, const char *path, struct object *object);
/* The same for the thread's working directory. */
MUST_CHECK int resolve_cwd(pid_t tid, struct object *object);
