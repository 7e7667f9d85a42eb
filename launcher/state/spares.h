/*
 * Landlock's rules are fixed at launch, but follow their inodes. So spare inodes in the slot get
 * rules then, and later serve as the entries whose use the monitor cannot emulate: directories,
 * FIFOs, and files that are executed. Thread-safe; functions return negative errno.
 */
#pragma once

#include "landlock/landlock.h"
#include "launcher/state/shared_dir.h"

enum spare_kind {
    SPARE_DIRECTORY,
    SPARE_FIFO,
    SPARE_PROGRAM,
    SPARE_KINDS
};

struct spare_counts {
    unsigned of[SPARE_KINDS];
};

#define NO_SPARE (-EMLINK)

/* Makes those that the slot lacks. On a full disk there are fewer. */
void spares_prepare(struct shared_dir *dir, struct spare_counts wanted);
MUST_CHECK int spares_allow(const struct shared_dir *dir, const struct landlock *kernel,
                            int ruleset, uint64_t rights);

/* Gives an idle, empty spare the staged path, and makes it the run's own. Or NO_SPARE. */
MUST_CHECK int spare_take(struct shared_dir *dir, enum spare_kind kind, const char *staged);
/* Removes one of the run's directories as rmdir(2) would, and keeps it for reuse. */
MUST_CHECK int spare_return_directory(struct shared_dir *dir, const char *path);
