/* Combines trees of settings. An agent keeps its own state in the same files as its settings. */
#pragma once

#include "launcher/agent/formats.h"

/*
 * Lays `upper` over `lower`. Objects are merged, and lists of objects, such as hooks, are joined:
 * the upper one's entries first or last. For any other value the upper one wins.
 */
void merge_over(json_t *lower, json_t *upper, bool upper_first);
/* Takes out of `whole` what still is as in `part`. */
void merge_undo(json_t *whole, json_t *part);

/*
 * A copy with only some keys. Each word is a path such as "env.*_PROXY", whose steps are patterns
 * or "%{workspace}". It adds those keys, or after a "-" removes them.
 */
json_t *select_keys(json_t *root, const char *words, const char *workspace);
/* The value at "a.b.c", or NULL. */
json_t *value_at(json_t *root, struct span path);
