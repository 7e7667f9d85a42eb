/* Looks on disk for what a rule would give away. What cannot be looked at counts against it. */
#pragma once

#include <sys/stat.h>

#include "common/alloc.h"
#include "common/table.h"

#define MAX_ENTRIES_EACH 100000 /* below one directory, less those that were searched before */
#define MAX_ENTRIES_IN_ALL 1000000

struct objection {
    const char *reason; /* NULL if there is none */
    const char *path;   /* of the cause, if that is something inside */
};

struct inspector {
    VEC(struct objection) known;
    struct table numbers[2]; /* in `known`, by directory: for reading, and for writing */
    size_t entries;
    struct arena memory;
};

/* For a canonical path. The objection lasts until inspector_free(). */
struct objection inspect(struct inspector *inspector, const char *path, bool to_write);
void inspector_free(struct inspector *inspector);

/* By its content. A key can have any name, as one that was given to --key may. */
bool is_private_key(const char *path);
/* Whether the path has this S_IF type. A last link is not followed. */
bool is_now(const char *path, mode_t type);
