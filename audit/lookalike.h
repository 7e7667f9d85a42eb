/* What to say about a file that cannot be a log. Both note a finding and return false. */
#pragma once

#include "audit/verdict.h"
#include "common/span.h"

bool explain_wrong_magic(struct finding *finding, struct span start);
bool explain_oversize(struct finding *finding);
