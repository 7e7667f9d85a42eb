/* What follows a run, once all its processes are gone. */
#pragma once

#include "launcher/run/plan.h"

/* Removes TMPDIR and copies the log, sealed or not. Returns whether every copy was made. */
bool tidy_up(const struct plan *plan);

/* Says what ran, what was refused and where the log is, from the log itself. */
void print_summary(const struct plan *plan);
