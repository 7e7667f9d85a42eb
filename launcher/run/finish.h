/* What follows a run, once all its processes are gone. */
#pragma once

#include "launcher/run/plan.h"

void remove_temporary(const struct plan *plan);

/* Copies the log, sealed or not. Returns whether every copy was made. */
bool copy_log(const struct plan *plan);

/* Says what ran, what was refused and where the log is, from the log itself. If quiet, warns. */
void print_summary(const struct plan *plan);
