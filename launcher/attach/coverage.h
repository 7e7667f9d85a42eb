/* Tells the author what a review will find. */
#pragma once

#include "launcher/attach/bases.h"

/* How many files are covered, and the start of what is left of the others. */
void show_coverage(const struct base *base, const struct range *range);
