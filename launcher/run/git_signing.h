/* Commits and tags in a run whose user signs them. The run does not get the key for that. */
#pragma once

#include "launcher/run/plan.h"

/* Switches signing off in the run, unless the policy gives it the means, and notes the tips. */
void git_signing_begin(struct plan *plan);
/* Says what stayed unsigned, and how to sign it. */
void git_signing_end(const struct plan *plan);
