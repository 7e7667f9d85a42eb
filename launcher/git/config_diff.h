/* Two versions of a configuration file, key by key. It points into their listings. */
#pragma once

#include "audit/digest.h"
#include "common/table.h"
#include "launcher/git/config.h"

enum side {
    BEFORE,
    AFTER,
    SIDES
};

struct key_state {
    struct span key;
    bool present[SIDES];
    struct digest values[SIDES]; /* a hash of them, in order */
};

struct config_diff {
    struct span listings[SIDES];
    struct table numbers;
    VEC(struct key_state) keys;
};

#define AUTO_DIFF __attribute__((cleanup(config_diff_free)))

struct config_diff config_diff_of(struct span before, struct span after);
void config_diff_free(struct config_diff *diff);

/* NULL if neither version has the key. */
const struct key_state *config_diff_find(const struct config_diff *diff, struct span key);
/* Takes the next entry of a listing whose key has other values on the other side. */
MUST_CHECK bool config_diff_next(const struct config_diff *diff, struct span *listing,
                                 struct git_entry *entry);
