/* What is remembered, by path, besides the steps. Thread-safe. */
#pragma once

#include "launcher/changes/history.h"

/* The latest so many are kept, at least. */
#define MAX_MARKS 250000

struct mark {
    enum {
        MARK_NONE,
        MARK_CHECKED_OUT, /* by the run's git */
        MARK_CREATED,     /* by `writer` */
        MARK_MOVED_OUT    /* from `source`, to where it is not watched */
    } kind;
    union {
        struct writer writer;
        struct file *source;
    };
};

#define NO_MARK ((struct mark){0})

struct marks *marks_new(void);
void marks_set(struct marks *marks, const char *path, struct mark mark);
struct mark marks_get(struct marks *marks, const char *path);
