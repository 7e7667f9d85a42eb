/* Finds each probe's record in the confined round's log. */
#pragma once

#include "launcher/doctor/round.h"

bool probe_leaves_record(const struct probe *probe);

/* Sets the trials' records. Returns NULL; or why the log is not to be believed, to be freed. */
MUST_CHECK char *records_find(const char *path, trials *all);
