/* Which guarantees a run's header may claim. */
#pragma once

#include "audit/summary/words.h"

/* What the guarantees rest on, apart from what the launch is refused without, such as Landlock. */
enum run_fact {
    IS_TRACED = 1 << 0,
    IS_FILTERED = 1 << 1,
    INHERITS_NO_CONNECTION = 1 << 2,
};

struct guarantee_list {
    Enclog__Guarantee at[GUARANTEE_COUNT];
    size_t len;
};

/* The facts about this process's standard streams, which the run inherits. Warns of a lack. */
unsigned facts_of_streams(void);
struct guarantee_list guarantees_from(unsigned facts);
