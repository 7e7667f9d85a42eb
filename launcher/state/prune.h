/* Removes what is old from the state directory, and prints a line for each thing. */
#pragma once

#include <time.h>

#include "launcher/state/places.h"

struct pruning {
    struct places places;
    time_t cutoff; /* what was last used before this is old */
    bool unattached, homes, states, is_dry;

    uint64_t removed, freed;
    uint64_t unattached_kept, live_kept;
    bool has_failed; /* and has said why */
};

void prune(struct pruning *pruning);
