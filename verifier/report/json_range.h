/* What --range adds to the JSON report. */
#pragma once

#include "verifier/report/outcome.h"

/* Each field is followed by a comma. Files are printed one by one, as there can be many. */
void print_range_fields(const struct outcome *outcome);
