/* The policy's answers: pure functions of the rules and a canonical path. */
#pragma once

#include "launcher/policy/rules.h"

uint64_t rights_at(const struct rules *rules, struct span path);
bool is_pinned(const struct rules *rules, struct span path);

/* NULL if the rules grant all the wanted rights at the path; otherwise the reason to log. */
const char *refusal(const struct rules *rules, uint64_t wanted, struct span path);
