/* Which logs are a workspace's, for `logs` and `suggest`. */
#pragma once

#include "launcher/state/places.h"

/* The path of the last one that `enclos logs` lists, or NULL. Free it. */
char *latest_log(const struct places *places, const char *workspace);
