/* What no process lived to remove. */
#pragma once

#include "launcher/state/lease.h"

/* Passes on each leftover, and nothing of a live run's. */
void leftovers_sweep(const struct places *places, remove_fn *remove, void *context);
