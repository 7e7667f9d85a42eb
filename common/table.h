/* A hash table from byte strings to numbers. Its hash is keyed, so keys may be hostile. */
#pragma once

#include "common/arena.h"
#include "common/span.h"

struct table {
    struct table_slot *slots;
    size_t len, capacity;
    struct arena keys;
    uint8_t hash_key[16];
};

/* The value stored under the key, or NULL. Valid until a key is next stored. */
const size_t *table_get(const struct table *table, struct span key);
/* Copies the key. */
void table_set(struct table *table, struct span key, size_t value);
/* The same, but a key that is there keeps its value. Returns as table_get() does. */
size_t *table_add(struct table *table, struct span key, size_t value);
void table_free(struct table *table);
