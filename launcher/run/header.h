#pragma once

#include "audit/writer.h"
#include "launcher/keys/signing.h"
#include "launcher/run/plan.h"

/*
 * Creates the log, with its header and certificate. The long-term key is loaded for this and wiped
 * again; the user's own signs through `signing`, which must be prepared. Ends the program on
 * failure.
 */
struct log_writer *begin_log(const struct plan *plan, struct signing *signing);
