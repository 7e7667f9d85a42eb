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

/* The rest is for when the run has ended. A path is relative to a work tree; "." is all of it. */

void written_warn_if_full(const struct written *written);
bool written_has_file(const struct written *written, const char *work_tree, struct span path);
bool written_has_branch(const struct written *written, const char *name);
/* Whether the run stored it as git stores a commit that it makes: in a file of its own. */
bool written_has_object(const struct written *written, const struct git_id *id);
/* Whether the file was there before the launch, and the run then wrote it. */
bool written_was_there(const struct written *written, const char *work_tree, struct span path);

/* Whether the run wrote what it takes to make this change: there, or in a worktree that it added.
 */
bool written_explains(const struct written *written, const char *work_tree,
                      const struct change *change);
bool written_explains_elsewhere(const struct written *written, const struct change *change);
