/* What the user should do about a run's refusals and changes. */
#pragma once

#include "audit/summary/summary.h"

/* Options that would have allowed what was refused. */
void print_hints(const struct denials *denials, const char *missing_profiles);

/* What would otherwise go wrong unnoticed. --quiet does not silence these. */
void print_warnings(const struct summary *summary);
