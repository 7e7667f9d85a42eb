/* What ties a run to a diff: the repository's state at launch, and what changed in it since. */
#pragma once

#include "launcher/changes/head.h"
#include "launcher/changes/observer.h"
#include "launcher/changes/records.h"

struct changes {
    const struct setup *setup;
    const struct landlock *kernel;
    const struct git_settings *settings;
    char *repository;  /* NULL if the workspace is none */
    char *failure;     /* why the snapshot at launch was not taken */
    bool is_explained; /* the user was told that git cannot read the repository */
    struct jail *jail; /* NULL unless changes are recorded */
    struct head head;
    struct snapshot launch;
    struct observations observations;
    struct observer *observer;
    uint64_t clock_offset;
    Enclog__WorkTree *work_tree; /* set by changes_end(), if it is known */
};

/*
 * These go in this order. The two that prepare set git to work, so that the caller can do its own
 * meanwhile. A failure of git only warns: the log will state it.
 */

/* Needs the first three fields. */
void changes_prepare_begin(struct changes *changes);
void changes_begin(struct changes *changes);
/* Whether git tracked the file with this canonical path at launch. Thread-safe. */
bool changes_was_tracked(const struct changes *changes, const char *path);
/* For the log's header; NULL if there is nothing to say. */
Enclog__Git *changes_describe(const struct changes *changes, struct arena *memory);
/* In the monitor, once the rules are complete. NULL if changes are not recorded. */
struct observer *changes_observe(struct changes *changes);
/* Once the run is gone. */
void changes_prepare_end(struct changes *changes);
void changes_end(struct changes *changes, const struct change_sink *sink);
/* Even if changes_end() was left out. */
void changes_close(struct changes *changes);
