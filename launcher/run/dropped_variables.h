/* The user's variables that a run did not get, though its command or its project uses them. */
#pragma once

#include "launcher/run/plan.h"

/* Names those that the command line expands; after a failure, all that it or the project mention.
 */
void print_dropped_variables(const struct plan *plan, bool has_failed);
