/* The branch that `attach` works on, and the files to add to it. A failure ends the program. */
#pragma once

#include "launcher/attach/candidates.h"

/* A file of the commit that `attach` makes. */
struct addition {
    const char *path;   /* in the repository */
    const char *source; /* a log's file; NULL for other content */
    struct span content;
    struct span version_of, unseen; /* of carried content: its path, and its lines that are gone */
    bool replaces;
};

struct attachment {
    struct repository *repository;
    struct git_id head;
    const char *branch; /* empty if HEAD is detached */
    candidates candidates;
    struct buf local_runs;   /* as runs.h has them; empty if logs are named */
    struct table names;      /* in ATTACHED_LOGS, and whether each is among the additions */
    struct table added_runs; /* by id */
    VEC(struct addition) additions;
    struct buf stale_runs; /* says why they do not count, in lines that end in a NUL */
};

/* Looks at the branch, which must have a commit and be in no merge or rebase. */
void attachment_open(struct attachment *attachment, struct repository *repository);
/* Whether the head or the additions have a log of this run. */
bool attachment_has_run(const struct attachment *attachment, const char *id);

/* Each of these passes over what is among the additions already. */
void attachment_add(struct attachment *attachment, struct addition addition);
void attachment_add_log(struct attachment *attachment, const struct candidate *candidate);
/* What keeps git from converting logs, if any is added and the head lacks that. */
void attachment_add_attributes(struct attachment *attachment);
/* The earlier versions that a review needs to replay the file's changes. */
void attachment_add_carried(struct attachment *attachment, const struct range_file *file);
