#pragma once

#include "common/macros.h"

/* Starts a thread that nobody joins, with a stack so small that thousands fit. 0 or -errno. */
MUST_CHECK int start_detached(void *(*run)(void *context), void *context);

/* Runs the function in this thread, and in one more for each other processor, until all return. */
void run_on_all_cpus(void *(*run)(void *context), void *context);
