/* Which logs and earlier content a branch lacks. A failure here ends the program. */
#pragma once

#include "launcher/attach/bases.h"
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
    struct table names; /* in ATTACHED_LOGS, and whether each is among the additions */
    struct table added_runs;
    VEC(struct addition) additions;
};

/* Needs the first two fields. */
void attachment_list_names(struct attachment *attachment);
bool attachment_has_run(const struct attachment *attachment, const char *id);

/* Adds what a review against this base needs, and leaves the range as that review will see it. */
void attachment_choose(struct attachment *attachment, const struct base *base, struct range *range);
