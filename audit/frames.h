/* Reading, first layer: cuts a file into frames and follows the chain. Checks no signature. */
#pragma once

#include <stdio.h>

#include "audit/format.h"
#include "audit/verdict.h"
#include "common/arena.h"

struct frames {
    FILE *file;
    struct finding *finding;
    uint8_t format;
    uint64_t size;                     /* bytes read */
    uint64_t frame_start;              /* offset of the last frame */
    uint64_t count;                    /* frames read */
    uint64_t events;                   /* event frames read */
    struct digest chain, chain_before; /* after and before the last frame */
};

/* Reads the preamble. */
MUST_CHECK bool frames_begin(struct frames *frames);

/* Fails on damage, which it notes, and where the file ends, which it does not. */
MUST_CHECK bool frames_next(struct frames *frames, struct arena *arena, struct frame *frame);

/* Notes that the last frame is wrong, naming it and its place. Returns false. */
bool frames_reject(const struct frames *frames, const struct frame *frame, const char *why);

/* Notes any byte that follows. */
MUST_CHECK bool frames_end(struct frames *frames);
