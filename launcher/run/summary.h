#pragma once

#include "launcher/run/plan.h"

/* Says what ran, what was refused and where the log is, from the log itself. If quiet, warns. */
void print_summary(const struct plan *plan, bool was_copied, int status);
