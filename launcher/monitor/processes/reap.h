/* Ends what is left of a run. The caller must be a subreaper, to inherit its orphans. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/alloc.h"

typedef VEC(pid_t) pid_list;
typedef void reaped_fn(void *context, pid_t pid, int wait_status);

/* The children of the calling thread; orphans go to the main one. Returns 0 or negative errno. */
MUST_CHECK int list_children(pid_list *children);

/* For the tracer: sends SIGTERM to all that it traces. Returns whether it has any child. */
bool ask_descendants_to_end(void);

/* Waits for SIGCHLD, which must be blocked, but not for long. */
void await_sigchld(void);

/* Kills children until none but the spared is left. on_wait, unless NULL, sees each wait status. */
void kill_children(const pid_list *spared, reaped_fn *on_wait, void *context);
