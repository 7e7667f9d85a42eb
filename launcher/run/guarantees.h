/* Which guarantees a run's header may claim. */
#pragma once

#include "audit/summary/words.h"
#include "launcher/policy/rules.h"

/* What the guarantees rest on. Landlock is not listed: a run that lacks it never gets a log. */
enum run_fact {
    IS_TRACED = 1 << 0,
    IS_FILTERED = 1 << 1,
    INHERITS_NO_GUARDED_FILE = 1 << 2, /* one of Enclos's own, or a pinned one open for writing */
    INHERITS_NO_CONNECTION = 1 << 3,
};

struct guarantee_list {
    Enclog__Guarantee at[GUARANTEE_COUNT];
    size_t len;
};

/* The facts about the standard streams and the kept descriptors. Warns of each lack. */
unsigned facts_of_streams(const struct rules *rules);
struct guarantee_list guarantees_from(unsigned facts);
