#include "common/table.h"

#include <sodium.h>
#include <stdlib.h>

struct table_slot {
    struct span key; /* data is NULL in a free slot */
    uint64_t hash;   /* so that neither growing nor a collision has to fetch the key */
    size_t value;
};

static uint64_t hash_of(const struct table *table, struct span key)
{
    uint64_t hash;

    crypto_shorthash((uint8_t *)&hash, key.data, key.len, table->hash_key);
    return hash;
}

static struct table_slot *find_slot(const struct table *table, struct span key, uint64_t hash)
{
    for (uint64_t at = hash;; at++) {
        struct table_slot *slot = &table->slots[at & (table->capacity - 1)];

        if (!slot->key.data || (slot->hash == hash && span_equal(slot->key, key)))
            return slot;
    }
}

static void grow(struct table *table)
{
    struct table_slot *old = table->slots;
    size_t old_capacity = old ? table->capacity : 0;

    if (!old)
        crypto_shorthash_keygen(table->hash_key);
    table->capacity = old_capacity ? 2 * old_capacity : 64;
    table->slots = xcalloc(table->capacity, sizeof(*table->slots));
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key.data)
            *find_slot(table, old[i].key, old[i].hash) = old[i];
    free(old);
}

const size_t *table_get(const struct table *table, struct span key)
{
    const struct table_slot *slot = table->len ? find_slot(table, key, hash_of(table, key)) : NULL;

    return slot && slot->key.data ? &slot->value : NULL;
}

size_t *table_add(struct table *table, struct span key, size_t value)
{
    if (table->len >= table->capacity - table->capacity / 4)
        grow(table);
    uint64_t hash = hash_of(table, key);
    struct table_slot *slot = find_slot(table, key, hash);

    if (!slot->key.data) {
        *slot = (struct table_slot){arena_span(&table->keys, key), hash, value};
        table->len++;
    }
    return &slot->value;
}

void table_set(struct table *table, struct span key, size_t value)
{
    *table_add(table, key, value) = value;
}

void table_free(struct table *table)
{
    free(table->slots);
    arena_free(&table->keys);
    *table = (struct table){0};
}
