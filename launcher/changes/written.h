/* The paths that the run was allowed to change, so that others' changes are not taken for its. */
#pragma once

#include "audit/change.h"
#include "launcher/policy/decide.h"

/* Further ones count as not written. */
#define MAX_WRITTEN 2000000
#define MAX_NEW_WORKTREES 64

struct written;

/* Watches a work tree and its common git directory, and worktrees that the run adds. */
struct written *written_new(const char *workspace, const char *repository);

/* Takes an action that was allowed. Thread-safe, and does nothing if the set is NULL. */
void written_note(struct written *written, const struct action *action);
/* The same for chmod. */
void written_note_mode(struct written *written, const char *path);

/* The rest is for when the run has ended. Paths are relative to the work tree. */

bool written_has_file(const struct written *written, struct span path);
bool written_has_branch(const struct written *written, const char *name);
/* Whether the run wrote what it takes to make this change. */
bool written_explains(const struct written *written, const struct change *change);
