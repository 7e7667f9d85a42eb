/* A move counts only if the base and runs explain, at its source, the content that it moved. */
#pragma once

#include "audit/range/range.h"

/* Moves in a row, for a file that is moved again and again. */
#define MAX_MOVE_ROUNDS 100

/*
 * Sets the provenance of the moves that bear on the diff, and returns whether there are any. It
 * changes which steps are marked as used.
 */
bool range_trace_moves(struct range *range);
