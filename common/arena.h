/* Many small allocations that are released together. */
#pragma once

#include "common/alloc.h"
#include "common/span.h"

struct arena {
    struct arena_block *newest;
};

/* Uninitialised memory, aligned for pointers and 64-bit numbers. */
void *arena_alloc(struct arena *arena, size_t size) NEVER_NULL;
/* A copy of len bytes, followed by a NUL. */
void *arena_copy(struct arena *arena, const void *data, size_t len) NEVER_NULL;
struct span arena_span(struct arena *arena, struct span bytes);
/* Releases everything. The arena can be used again. */
void arena_free(struct arena *arena);
