/*
 * A lock file beside a workspace's private home, so that `prune` does not remove a home or state
 * that is in use. Runs lock it shared, and `prune` exclusively. It holds the workspace's path, and
 * its modification time is that of the last use.
 */
#pragma once

#include <time.h>

#include "launcher/state/places.h"

/* Waits for any `prune`, then holds the lock until this process and its forks have ended. */
void home_lock_share(const struct places *places, const char *workspace);
/* Records a use now, so that the home's age counts from the end of a long run. */
void home_lock_touch(void);

struct home_lock {
    int fd;
    time_t last_used;
    char *workspace; /* NULL if unknown */
};

/* Keeps runs out of the home. Returns 0, -EWOULDBLOCK if one is there, or another errno. */
MUST_CHECK int home_lock_exclusive(struct home_lock *held, const char *home);
/* Call it even if home_lock_exclusive() failed. */
void home_lock_release(struct home_lock *held);
