/* Overwrites the held values in an answer as it streams, so that an echo gives the run none. Pure.
 */
#pragma once

#include "common/buf.h"

struct echo_mask {
    strings values;
    struct buf waiting;
};

/* Also as a URL and as some JSON would spell it. */
void echo_mask_add(struct echo_mask *mask, const char *value);
void echo_mask_free(struct echo_mask *mask);

/* Appends what can be passed on now, which is all if this is the last piece. Lengths stay. */
void echo_mask_feed(struct echo_mask *mask, struct span piece, bool is_last, struct buf *out);
