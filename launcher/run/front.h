/* The process that the user's shell sees. */
#pragma once

#include "launcher/run/plan.h"

/* Starts the monitor, stands in for the command until the run is over, returns the exit status. */
int front_run(struct plan *plan);
