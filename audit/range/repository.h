/* The git repository around the current directory. An unforeseen failure ends the program. */
#pragma once

#include "common/git.h"
#include "landlock/landlock.h"

struct repository {
    /* A run may have written its settings, so where there is Landlock it can write only `scratch`.
     */
    struct git git;
    struct landlock kernel;
    int ruleset; /* negative without Landlock */
    /* For files outside the repository: it has no settings, and works in the scratch directory. */
    struct git plain;
    char *scratch; /* NULL if none could be made */
};

/* The scratch directory goes when the program ends, if not before. */
void repository_open(struct repository *repository);
void repository_close(struct repository *repository);

/* Ends the program unless the result of a call of git is 0. */
void repository_check(struct repository *repository, int result, const char *purpose);

MUST_CHECK bool repository_find_commit(struct repository *repository, const char *name,
                                       struct git_id *commit);
MUST_CHECK bool repository_merge_base(struct repository *repository, const struct git_id *a,
                                      const struct git_id *b, struct git_id *base);
/* Of the working tree. To be freed. */
char *repository_top(struct repository *repository);
bool repository_is_shallow(struct repository *repository);
bool repository_has(struct repository *repository, const struct git_id *object);

/* Follows links within the commit. Fails if there is no such name. */
MUST_CHECK bool repository_read_file(struct repository *repository, const struct git_id *commit,
                                     const char *path, size_t limit, struct buf *out);
/* Returns 0, or a result for git_failure(). */
MUST_CHECK int repository_read_blob(struct repository *repository, const struct git_id *blob,
                                    size_t limit, struct buf *out);

void repository_write_scratch(struct repository *repository, const char *name, struct span content);

/* Takes a line that `git cat-file --batch` prints for a blob. For any other line it fails. */
MUST_CHECK bool take_blob_heading(struct span *answer, struct git_id *id, uint64_t *size);
