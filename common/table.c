#include "common/table.h"

#include <sodium.h>
#include <stdlib.h>

struct table_slot {
    struct span key; /* data is NULL in a free slot */
    size_t value;
};

static struct table_slot *find_slot(const struct table *table, struct span key)
{
    uint64_t hash;

    crypto_shorthash((uint8_t *)&hash, key.data, key.len, table->hash_key);
    for (;; hash++) {
        struct table_slot *slot = &table->slots[hash & (table->capacity - 1)];

        if (!slot->key.data || span_equal(slot->key, key))
            return slot;
    }
}

static void grow(struct table *table)
{
    struct table_slot *old = table->slots;
    size_t old_capacity = table->capacity;

    crypto_shorthash_keygen(table->hash_key);
    table->capacity = old_capacity ? 2 * old_capacity : 64;
    table->slots = xcalloc(table->capacity, sizeof(*table->slots));
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key.data)
            *find_slot(table, old[i].key) = old[i];
    free(old);
}

const size_t *table_get(const struct table *table, struct span key)
{
    const struct table_slot *slot = table->len ? find_slot(table, key) : NULL;

    return slot && slot->key.data ? &slot->value : NULL;
}

void table_set(struct table *table, struct span key, size_t value)
{
    if (table->len >= table->capacity / 2)
        grow(table);
    struct table_slot *slot = find_slot(table, key);

    if (!slot->key.data) {
        slot->key = arena_span(&table->keys, key);
        table->len++;
    }
    slot->value = value;
}

void table_free(struct table *table)
{
    free(table->slots);
    arena_free(&table->keys);
    *table = (struct table){0};
}
