/* When the run's programs, git too, set about changing each watched path. */
#pragma once

#include <pthread.h>

#include "common/table.h"

#define MAX_TOUCHED 1000000 /* paths; a further one counts as a change to all */

struct touch {
    const char *path;
    uint64_t first, last; /* microseconds since 1970 */
    bool is_gone;         /* the last one removed it */
};

struct touches {
    pthread_mutex_t lock;
    VEC(struct touch) list;
    struct table numbers;
    uint64_t last_of_any; /* of a path that found no room */
    bool has_directories;
    struct arena memory;
};

/* Thread-safe. */
void touches_note(struct touches *touches, const char *path, bool is_directory, bool removes);

/* NULL if there was none. */
const struct touch *touches_find(const struct touches *touches, const char *path);
