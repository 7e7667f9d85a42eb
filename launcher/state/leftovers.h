/* What no process lived to remove. */
#pragma once

#include "launcher/state/lease.h"

/* Passes on each leftover, and nothing of a live run's. */
void leftovers_sweep(const struct places *places, remove_fn *remove, void *context);
/* Removes them quietly. It lists the logs, which may be many, only if a run was killed. */
void leftovers_sweep_at_launch(const struct places *places);
