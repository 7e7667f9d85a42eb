/* Refuses rules that would undo a guarantee. A refusal ends the program. */
#pragma once

#include "launcher/policy/rules.h"

/* Checks the rules from index `first` on, against all rules and against Enclos's own files. */
void refuse_overlaps(const struct rules *rules, size_t first);

/* Refuses a path that leaves a writable place by a link there, which a run may have made. */
void refuse_planted_links(const struct rules *rules, const char *path, const char *title);

/* Refuses rules through which a run could use or replace a key that the policy names. */
void refuse_reach_to_keys(const struct rules *rules, const struct policy *policy);
