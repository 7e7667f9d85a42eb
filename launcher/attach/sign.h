/*
 * A signed commit needs the user's own programs and agents, so the git that makes it is not
 * confined. It works in an empty repository instead, and never reads this one's settings.
 */
#pragma once

#include "audit/range/repository.h"

/* Runs a `commit-tree` with --gpg-sign. A failure ends the program. */
struct git_id commit_and_sign(struct repository *repository, const char *const words[],
                              size_t id_length);
