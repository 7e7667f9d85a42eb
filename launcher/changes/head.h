/* Where the workspace stood at launch, for the log's header. */
#pragma once

#include "launcher/changes/snapshot.h"

#define BRANCHES "refs/heads/"

struct head {
    struct git_id commit; /* empty on an unborn branch */
    char *branch;         /* NULL if it is detached */
    bool is_dirty;
    size_t id_length; /* in hex digits, which tells the repository's hash function */
};

/* Only for speed: has git start on the next read. */
void head_ask_ahead(struct git *git);
/* Returns 0, or a result for git_failure(). */
MUST_CHECK int head_read(struct head *head, struct git *git, const struct snapshot *work_tree);
bool has_dirty_submodule(struct git *git, const struct snapshot *work_tree);
