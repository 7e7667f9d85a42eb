/* What the policy says about the run's own entries in /tmp and /dev/shm. Paths are canonical. */
#pragma once

#include "launcher/policy/rules.h"
#include "launcher/reasons.h"

/* The shared directory that has this path, or NULL. */
struct shared_dir *shared_dir_at(const struct rules *rules, struct span path);
/* The one that the path is an entry of, or NULL. */
struct shared_dir *shared_dir_of(const struct rules *rules, const char *path);

/* Whether the path is one of the run's own entries, or lies below one. */
bool is_within_own_entry(const struct rules *rules, struct span path);
/* For an entry of a shared directory: why the run cannot make, move or remove it, if it cannot. */
enum reason entry_refusal(const struct rules *rules, const char *path);

/* Whether the run may list the directory, though not what is below it. */
bool is_listable(const struct rules *rules, const char *path);
