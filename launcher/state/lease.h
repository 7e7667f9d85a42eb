/*
 * A run's claim on its files: a lock in the state directory, held by the front and the monitor,
 * and beside it a directory for what must not outlast the run. The kernel drops the lock however
 * they end, so whoever can take it may clear up after them.
 */
#pragma once

#include "common/alloc.h"
#include "launcher/state/places.h"

/* Takes this process's lease, until it exits. A failure ends the program. */
void lease_begin(const struct places *places);
/* For scratch files. No run can reach it. */
const char *lease_directory(void);
/* These two return 0 or negative errno. */
/* Makes a new directory in the parent, which goes with the lease. Free the path. */
MUST_CHECK int lease_make_temporary(const char *parent, char **path);
/* Before the log exists. */
MUST_CHECK int lease_note_log(const char *path);
/* Removes all that the lease covers. What resists is left to a later sweep. */
void lease_end(void);

/* Whether a path is in a run's TMPDIR, this one's or another's, in the place that the user chose.
 */
bool is_in_temporary(struct span path);

/* Removes a leftover, or only says that it would. Returns whether it is gone. */
typedef bool remove_fn(void *context, const char *path);
remove_fn remove_quietly;

/* Appends their directories, those of killed runs too. Returns 0 or negative errno. */
MUST_CHECK int leases_list(const struct places *places, strings *directories);
/* Passes on what killed runs left. Returns whether there was any. */
bool leases_sweep(const struct places *places, remove_fn *remove, void *context);
/* Appends the file names of the logs that runs are still busy with. 0 or negative errno. */
MUST_CHECK int leases_list_logs(const struct places *places, strings *names);
