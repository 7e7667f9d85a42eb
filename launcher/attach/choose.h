/* Which logs and earlier content a branch lacks. A failure here ends the program. */
#pragma once

#include "launcher/attach/bases.h"

/* Adds what a review against this base needs, and leaves the range as that review will see it. */
void attachment_choose(struct attachment *attachment, const struct base *base, struct range *range);
