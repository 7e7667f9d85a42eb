/* Text files as editors on any system save them. */
#pragma once

#include "common/buf.h"

/*
 * Converts to UTF-8 with LF line ends and no byte order marks. Takes UTF-8, and UTF-16 with or
 * without a mark. Fails if the bytes are not text.
 */
MUST_CHECK bool text_normalise(struct span raw, struct buf *out);
