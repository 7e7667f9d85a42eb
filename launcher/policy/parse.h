/* Policy files. */
#pragma once

#include "launcher/policy/policy.h"

/* Adds the file's settings, paths as typed. Returns NULL, or "NAME:LINE: ..." to be freed. */
MUST_CHECK char *policy_parse(struct policy *policy, const char *name, struct span bytes);
