/* A file that the monitor holds open while it judges it, with its canonical name. */
#pragma once

#include <limits.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "common/span.h"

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
