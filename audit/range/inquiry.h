/* Whether runs lead from one version of a file to another. */
#pragma once

#include "audit/range/range.h"

#define MAX_DIFFS 200 /* in one range */
#define MAX_DIFF_SIZE (16 * KIB)

enum effort {
    WITHOUT_REPLAY,
    WITH_REPLAY,
    WITH_DIFF, /* of what remains, if replaying fails */
};

/*
 * Sets the file's coverage, what it carries, and which of its steps were used. Its base and its
 * head must differ, and the provenance of its moves must be known.
 */
void inquire(struct range *range, struct range_file *file, enum effort effort);
