/* Adding to a list in a YAML file that people keep, with their comments and layout left alone. */
#pragma once

#include "common/buf.h"

/* Whether the top mapping of the last document has the key. */
bool yaml_has_key(struct span text, const char *key);

/*
 * Puts an item, which is YAML on one line, first in the key's list. A lone value becomes a list,
 * and a missing key is appended. Fails, with the text as it was, unless the result reads as before
 * in all else.
 */
MUST_CHECK bool yaml_add_item(struct buf *text, const char *key, const char *item);
