/* Which guarantees a run's header may claim. */
#pragma once

#include "audit/summary/words.h"
#include "launcher/policy/rules.h"

/* What the guarantees rest on, apart from what the launch is refused without, such as Landlock. */
enum run_fact {
    IS_TRACED = 1 << 0,
    IS_FILTERED = 1 << 1,
    INHERITS_NO_CONNECTION = 1 << 2,
    CHECKS_EACH_DATAGRAM = 1 << 3,
};

struct guarantee_list {
    Enclog__Guarantee at[GUARANTEE_COUNT];
    size_t len;
};

/* The facts about the standard streams and the kept descriptors. Warns of a lack. */
unsigned facts_of_streams(const struct rules *rules);
/* The same for what the policy gives up. */
unsigned facts_of_policy(const struct rules *rules);
struct guarantee_list guarantees_from(unsigned facts);
