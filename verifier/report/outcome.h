/* What is known once all logs are read. */
#pragma once

#include "audit/review/proposal.h"

struct outcome {
    enum verdict verdict;
    size_t logs;
    const struct terms *terms;
    failures failed;                 /* those that are about no single log */
    const struct proposal *proposal; /* NULL without --range */
};
