/*
 * The working tree at one moment, as `git add --all` would see it. The user's index is only read,
 * and no object is stored, so no untracked secret is copied anywhere.
 */
#pragma once

#include "common/table.h"
#include "launcher/changes/jail.h"

#define MAX_UNTRACKED_MIB 100
#define MAX_HASHED_FILES 500000

struct snapshot_file {
    const char *path;
    struct version staged, now;
    struct version *stages; /* the index's 1, 2 and 3; NULL if it is merged */
    const char *skipped;    /* why `now` is unknown, or NULL */
    bool in_doubt;          /* the index may not say what it holds */
    bool is_as_observed;    /* it holds the result of the run's last step, and `now` is not set */
    bool is_sparse;         /* left out of a sparse checkout, unless it is there */
};

struct snapshot {
    VEC(struct snapshot_file) files;
    size_t sorted;        /* the first files, which came in the index's order */
    struct table numbers; /* of the others */
    struct arena memory;
};

/* Only for speed: has git start on the next snapshot. */
void snapshot_ask_ahead(struct git *git);

/* A file that the run changed. The index may be wrong about it. */
struct changed_file {
    const char *name;
    bool is_as_observed; /* so git need not hash it */
};

typedef VEC(struct changed_file) changed_files;

/* Files for git to hash, and what the index says of them: modes and line ends depend on that. */
struct batch {
    struct buf paths, entries;
    size_t count;
};

void batch_add(struct batch *batch, const char *path, const struct version *staged);

/* These three return 0, or a result for git_failure(). */

/* For the end of a run, give the snapshot of its start and what it changed; otherwise NULL. */
MUST_CHECK int snapshot_take(struct snapshot *snapshot, struct jail *jail,
                             const struct snapshot *earlier, const changed_files *changed);
/* Only what the index says: of one path, or with NULL of all. */
MUST_CHECK int snapshot_of_index(struct snapshot *snapshot, struct jail *jail, const char *path);
/* Sets `now` for the files of a batch, and frees that. */
MUST_CHECK int snapshot_hash(struct snapshot *snapshot, struct jail *jail, struct batch *batch);
void snapshot_free(struct snapshot *snapshot);

#define AUTO_SNAPSHOT __attribute__((cleanup(snapshot_free)))

/* A file that is nowhere, if the snapshot does not list the path. */
const struct snapshot_file *snapshot_find(const struct snapshot *snapshot, struct span path);
/* The same for the path of a file of another snapshot, but quicker. */
const struct snapshot_file *snapshot_match(const struct snapshot *snapshot,
                                           const struct snapshot *other,
                                           const struct snapshot_file *file);
