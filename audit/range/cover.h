/* Decides which files of a range came from its runs. */
#pragma once

#include "audit/range/range.h"

/* Sets each file's coverage, and which steps it used. */
void range_cover(struct range *range);
/* The same again, for the files that a run changed which no longer counts. */
void range_cover_again(struct range *range);
