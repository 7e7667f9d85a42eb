/* Protected paths: their guards, and the comparison that tells what changed despite those. */
#pragma once

#include "launcher/protect/compare.h"

/* Adds the policy's guards and git's to the rules. Ends the program on failure. */
void protect_begin(struct survey *before, struct rules *rules, const struct policy *policy,
                   const char *workspace);

/* Once the run is gone: surveys again, and reports each difference that matters. */
void protect_end(const struct survey *before, change_fn *on_change, void *context);
