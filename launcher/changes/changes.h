/* What ties a run to a diff: the repository's state at launch, and what differs at the end. */
#pragma once

#include "launcher/changes/compare.h"

#define MAX_NESTED_WORKTREES 32

struct changes {
    const struct setup *setup;
    const struct landlock *kernel;
    const struct git_settings *settings;
    struct written *written; /* NULL unless the snapshots were taken */
    char *failure;           /* why they were not, if the workspace is a repository */
    char *repository;
    struct jail *jail; /* only while a snapshot is being taken */
    int jail_error;
    /* The workspace, then the worktrees inside it, where some agents do their work. */
    VEC(struct work_tree *) trees;
};

struct skip {
    const char *path; /* NULL for all of them */
    const char *reason, *detail;
};

struct change_sink {
    void (*changed)(void *context, const struct change *change);
    void (*skipped)(void *context, const struct skip *skip);
    void *context;
};

/*
 * These go in this order. The two that prepare set git to work, so that the caller can do its own
 * meanwhile. A failure only warns: the log will state it.
 */

/* Needs the first three fields. */
void changes_prepare_begin(struct changes *changes);
void changes_begin(struct changes *changes);
/* For the log's header; NULL if there is nothing to say. */
Enclog__Git *changes_describe(const struct changes *changes, struct arena *memory);
/* Once the run is gone. */
void changes_prepare_end(struct changes *changes);
void changes_end(struct changes *changes, const struct change_sink *sink);
/* Even if changes_end() was left out. */
void changes_close(struct changes *changes);
