#include "launcher/git/config_diff.h"

#include <stdlib.h>

static void add_side(struct config_diff *diff, enum side side)
{
    struct span listing = diff->listings[side];

    for (struct git_entry entry; git_config_next(&listing, &entry);) {
        size_t number = *table_add(&diff->numbers, entry.key, diff->keys.len);

        if (number == diff->keys.len)
            VEC_PUSH(&diff->keys, (struct key_state){.key = entry.key});
        struct key_state *state = &diff->keys.at[number];

        state->present[side] = true;
        state->values[side] = DIGEST(SPAN_OF(state->values[side]), entry.value);
    }
}

struct config_diff config_diff_of(struct span before, struct span after)
{
    struct config_diff diff = {.listings = {before, after}};

    add_side(&diff, BEFORE);
    add_side(&diff, AFTER);
    return diff;
}

void config_diff_free(struct config_diff *diff)
{
    table_free(&diff->numbers);
    free(diff->keys.at);
}

const struct key_state *config_diff_find(const struct config_diff *diff, struct span key)
{
    const size_t *number = table_get(&diff->numbers, key);

    return number ? &diff->keys.at[*number] : NULL;
}

bool config_diff_next(const struct config_diff *diff, struct span *listing, struct git_entry *entry)
{
    while (git_config_next(listing, entry)) {
        const struct key_state *state = config_diff_find(diff, entry->key);

        if (!digest_equal(&state->values[BEFORE], &state->values[AFTER]))
            return true;
    }
    return false;
}
