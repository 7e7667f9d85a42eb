/* Version numbers, such as Enclos's and git's. */
#pragma once

#include "common/span.h"

#define VERSION_PARTS 3

struct release {
    uint64_t parts[VERSION_PARTS];
};

/* Takes "1", "1.2" or "1.2.3" from the front of the text. */
MUST_CHECK bool release_take(struct span *text, struct release *release);

/* Whether the text starts with this release or a later one. Text without any counts as 0.0.0. */
bool release_is_reached(const struct release *least, struct span text);
