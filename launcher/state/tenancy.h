/*
 * Who uses a workspace's private home and state: a file beside the home, which runs lock together
 * and `prune` locks alone. It holds the workspace's path, and its time is that of the last use.
 */
#pragma once

#include <time.h>

#include "launcher/state/places.h"

/* Waits for any pruning, and then keeps it away until the process and its forks have ended. */
void tenancy_begin(const struct places *places, const char *workspace);
/* So that a long run does not count from its start. */
void tenancy_renew(void);

struct vacancy {
    int lock;
    time_t since;
    char *workspace; /* NULL if unknown */
};

/* Keeps runs out of the home. Returns 0, -EWOULDBLOCK if one is there, or another errno. */
MUST_CHECK int vacancy_begin(struct vacancy *vacancy, const char *home);
/* Whatever the result was. */
void vacancy_end(struct vacancy *vacancy);
