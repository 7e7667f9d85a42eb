/*
 * git for snapshots. To hash a file git starts the filters that the repository names, which a run
 * may have written. So it can read and execute only what the run can, write only a scratch
 * directory, and reach no socket and no other process.
 */
#pragma once

#include "common/git.h"
#include "launcher/git/settings.h"
#include "launcher/setup.h"

#define SNAPSHOT_SECONDS 120 /* for each call of git */

struct jail {
    struct git git;
    const char *work_tree; /* at first the workspace */
    char *scratch;
    int ruleset;
};

/* Returns 0 or negative errno. The jail must be closed in any case. */
MUST_CHECK int jail_open(struct jail *jail, const struct setup *setup,
                         const struct landlock *kernel, const struct git_settings *settings);
/* Turns to another work tree, inside the workspace. The path must last. */
void jail_use_work_tree(struct jail *jail, const char *path);
/* Has git use an empty index of the jail's own, until this is called again with false. */
void jail_use_own_index(struct jail *jail, bool own);
void jail_close(struct jail *jail);
