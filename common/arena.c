#include "common/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/diag.h"

/* clang 14 does not define gcc's macro. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define HAS_ADDRESS_SANITIZER
#endif
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(HAS_ADDRESS_SANITIZER)
#define BLOCK_SIZE 0 /* A block per allocation lets the sanitizer see overruns. */
#else
#define BLOCK_SIZE (60 * KIB)
#endif

struct arena_block {
    struct arena_block *older;
    size_t used, size;
    uint8_t data[];
};

static struct arena_block *new_block(struct arena_block *older, size_t size)
{
    struct arena_block *block = size < SIZE_MAX / 2 ? malloc(sizeof(*block) + size) : NULL;

    if (!block)
        die_out_of_memory();
    *block = (struct arena_block){.older = older, .size = size};
    return block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    struct arena_block *block = arena->newest;
    size_t start = block ? (block->used + 7) & ~(size_t)7 : 0;

    if (!block || start > block->size || size > block->size - start) {
        block = arena->newest = new_block(block, size > BLOCK_SIZE ? size : BLOCK_SIZE);
        start = 0;
    }
    block->used = start + size;
    return block->data + start;
}

void *arena_copy(struct arena *arena, const void *data, size_t len)
{
    char *copy = arena_alloc(arena, len + 1);

    copy[len] = '\0';
    return len ? memcpy(copy, data, len) : copy;
}

struct span arena_span(struct arena *arena, struct span bytes)
{
    return span_at(arena_copy(arena, bytes.data, bytes.len), bytes.len);
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;

        arena->newest = block->older;
        free(block);
    }
}
