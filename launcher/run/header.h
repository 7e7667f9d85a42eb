#pragma once

#include "audit/writer.h"
#include "launcher/run/plan.h"

/*
 * Creates the log, with its header and certificate. The long-term key is loaded for this and wiped
 * again. Ends the program on failure.
 */
struct log_writer *begin_log(const struct plan *plan);
