/*
 * The working tree at one moment, as `git add --all` would see it. The user's index is only read,
 * and no object is stored, so no untracked secret is copied anywhere.
 */
#pragma once

#include "common/table.h"
#include "launcher/changes/jail.h"
#include "launcher/changes/written.h"

#define MAX_UNTRACKED_MIB 100
#define MAX_HASHED_FILES 500000

struct snapshot_file {
    const char *path;
    struct version staged, now;
    struct version *conflict; /* the index's stages 1, 2 and 3; NULL if it is merged */
    const char *skipped;      /* why `now` is unknown, or NULL */
    bool in_doubt;            /* the index may not say what it holds */
    bool is_sparse;           /* left out of a sparse checkout, unless it is there */
};

struct snapshot {
    VEC(struct snapshot_file) files;
    size_t sorted;        /* the first files, which came in the index's order */
    struct table numbers; /* of the others */
    struct arena memory;
};

/* Only for speed: has git start on the next snapshot. */
void snapshot_ask_ahead(struct git *git);

/*
 * For the end of a run, give the snapshot of its start and what it wrote: the run could have
 * made the index lie about those files. Returns 0, or a result for git_failure().
 */
MUST_CHECK int snapshot_take(struct snapshot *snapshot, struct jail *jail,
                             const struct snapshot *earlier, const struct written *written);

/* That of a fresh checkout of the commit. */
MUST_CHECK int snapshot_of_commit(struct snapshot *snapshot, struct git *git,
                                  const struct git_id *commit);

/* A file that is nowhere, if the snapshot does not list the path. */
const struct snapshot_file *snapshot_find(const struct snapshot *snapshot, struct span path);
/* The same for the path of a file of another snapshot, but quicker. */
const struct snapshot_file *snapshot_match(const struct snapshot *snapshot,
                                           const struct snapshot *other,
                                           const struct snapshot_file *file);
