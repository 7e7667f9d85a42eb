/*
 * After a rebase or a merge, no run started from the content at the base. The file is still
 * covered if making the runs' changes there, three-way, gives exactly the content at the head.
 */
#pragma once

#include "audit/range/contents.h"
#include "audit/range/graph.h"

#define RECENT_VERSIONS 64        /* all of these are tried; of older ones, where a series ends */
#define MAX_REPLAYED_VERSIONS 512 /* in all */
#define MAX_REPLAYS 2000          /* three-way merges tried for a file */

/* Steps that follow each other, taken as one change. */
struct stretch {
    size_t from, to;
};

typedef VEC(struct stretch) stretches;

/* Start with only the first two fields. */
struct replayer {
    const struct graph *graph;
    struct contents contents;
    bool is_limited;
    VEC(size_t) nodes; /* that were asked for */
    size_t replays;
};

struct replay {
    bool arrives;
    stretches way; /* there, or to the gap; to be freed */
    /* The smallest gap that was found: between what runs made, and what others led on from. */
    struct version gap_start, gap_end;
};

/* Looks for a way between two nodes. It fetches the content that it needs. */
struct replay replay_between(struct replayer *replayer, size_t start, size_t goal);
void replayer_free(struct replayer *replayer);
