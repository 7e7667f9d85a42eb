/*
 * After a rebase or a merge, no run started from the content at the base. The file is still
 * covered if making the runs' changes there, three-way, gives exactly the content at the head.
 */
#pragma once

#include "audit/range/contents.h"
#include "audit/range/graph.h"

#define MAX_REPLAYED_VERSIONS 64 /* the latest of a file */
#define MAX_REPLAYS 128          /* three-way merges tried for a file */

/* Steps that follow each other, taken as one change. */
struct stretch {
    size_t from, to;
};

struct replay {
    bool reaches_head;
    /* Otherwise the smallest gap that was found: between what runs made, and what they led on from.
     */
    struct version gap_start, gap_end;
    /* The way from the base to the head, or to the gap. */
    struct stretch way[MAX_REPLAYED_VERSIONS];
    size_t way_len;
};

/* Fetches the content that it needs. */
struct replay replay_file(const struct graph *graph, struct contents *contents);
