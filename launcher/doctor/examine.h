/* The whole examination, and what follows from it. */
#pragma once

#include "launcher/doctor/round.h"

enum outcome {
    OUTCOME_HELD,
    OUTCOME_ALLOWED,
    OUTCOME_OPEN,
    OUTCOME_NOT_TRIED,
    /* From here on they are failures. */
    OUTCOME_ESCAPED,
    OUTCOME_UNLOGGED,
    OUTCOME_REFUSED, /* a control */
    OUTCOME_UNKNOWN,
    OUTCOME_COUNT
};

enum layer {
    LAYER_LANDLOCK = 1 << 0,
    LAYER_MONITOR = 1 << 1,
    LAYER_PROXY = 1 << 2,
    LAYER_LAUNCHER = 1 << 3,
};

struct examination {
    struct host_facts host;
    trials trials; /* empty if nothing can be launched */
};

/* Cleans up before it returns, which it does in another process. */
void examine(struct examination *examination);

enum outcome trial_outcome(const struct trial *trial);
/* Those that were seen to stop it. */
unsigned trial_layers(const struct trial *trial);
size_t count_outcome(const struct examination *examination, enum outcome outcome);
size_t count_failures(const struct examination *examination);
bool is_healthy(const struct examination *examination);
