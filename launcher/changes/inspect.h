/* Looking at a file, and at what git thinks of it, while the run goes on. For one thread. */
#pragma once

#include "launcher/changes/marks.h"
#include "launcher/changes/snapshot.h"
#include "launcher/changes/touches.h"

/*
 * Asking git costs as much as reading a hundred small files. So it is asked which paths it ignores
 * only when this much that it does not track has been read.
 */
#define UNTRACKED_FILES_PER_QUESTION 256
#define UNTRACKED_BYTES_PER_QUESTION (16 * MIB)

/* All that is known about the run's changes so far. */
struct observations {
    struct jail *jail;
    const struct snapshot *launch;
    struct scope *scope;
    struct marks *checkouts;
    struct marks *origins; /* for a file that is moved in from where it is not watched */
    struct touches *touches;
    struct content_store store;
    struct history history;
    VEC(struct file *) untracked; /* read since git was last asked about them */
    uint64_t untracked_bytes;
    struct checkout {
        const struct tree *tree;
        bool is_fresh; /* looked at for the present call */
        uint64_t index_stamp, head_stamp;
        const char *branch;
    } checkout;   /* the one last looked at */
    mode_t umask; /* this process's */
};

/* What the workspace had under the same name at launch. */
const struct snapshot_file *at_launch(const struct observations *self, const struct file *file);
/* A file that was tracked at launch is watched even if it is ignored. Thread-safe. */
const struct tree *watching_tree(const struct observations *self, const char *path);
/* NULL if the path is not watched. */
struct file *watched_file(struct observations *self, const char *path);

/*
 * What an open file, or a path, holds now. Each read moves the file's `busy_until` on by its size,
 * so that one that is written again and again can be read less often.
 */
struct content inspect_open(struct observations *self, struct file *file, int fd);
struct content inspect_path(struct observations *self, struct file *file, const char *path);

/*
 * The same for a file that has only moved, without reading it again if it looks as the run left it.
 * If it only looks so, its step ends in content that it does not have, which covers nothing.
 */
struct content inspect_moved(struct observations *self, struct file *file, const char *path);

/* Whether nothing has touched the file since its last step. */
bool is_as_observed(const struct file *file);

/* Changes whenever git writes the tree's index. */
uint64_t index_stamp(struct observations *self, const struct tree *tree);
/* All of a step but its result. Call it before the file changes. */
struct file_step begin_step(struct observations *self, const struct file *file,
                            struct content before, struct writer writer, bool needs_conflict);

/* Adds to the set those of the names that git ignores in the jail's tree. Each ends in a NUL. */
void find_ignored(struct jail *jail, struct span names, struct table *ignored);
