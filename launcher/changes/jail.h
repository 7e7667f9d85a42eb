/*
 * git for looking at a work tree. To hash a file git starts the filters that the repository names,
 * which a run may have written. So it can read and execute only what the run can, write only a
 * scratch directory, and reach no socket and no other process. It cannot read what is hidden.
 */
#pragma once

#include "common/git.h"
#include "launcher/git/settings.h"
#include "launcher/setup.h"

#define SNAPSHOT_SECONDS 120 /* for each call of git */

/* For one thread at a time. */
struct jail {
    struct git git;
    const struct landlock *kernel;
    const struct rules *rules;
    const char *workspace;
    const char *work_tree; /* at first the workspace */
    strings shown;
    bool may_show_hidden; /* then git is not started again */
    char *scratch;
    int ruleset;
};

/* These three return 0 or negative errno. The jail must be closed in any case. */
MUST_CHECK int jail_open(struct jail *jail, const struct setup *setup,
                         const struct landlock *kernel, const struct git_settings *settings);
/* Lets git read a further directory. */
MUST_CHECK int jail_show(struct jail *jail, const char *directory);
/* Adds to a ruleset what git needs besides the run's rights, for a thread that is to start it. */
MUST_CHECK int jail_add_needs(const struct jail *jail, int ruleset);

/* Turns to another work tree. The path must last. */
void jail_use_work_tree(struct jail *jail, const char *path);
/* These two hold until they are called again with NULL. */
void jail_use_index(struct jail *jail, const char *path);
/* Has git take the work tree's files from another directory. */
void jail_use_copy(struct jail *jail, const char *path);

/* Whether a file of the work tree is one that Enclos makes for itself. */
bool is_own_file(const struct jail *jail, struct span path);
void jail_close(struct jail *jail);
