/* The logs that `attach` chooses from. A failure here ends the program. */
#pragma once

#include "audit/range/range.h"

struct candidate {
    const char *path;
    const char *id;     /* of the run; fit to be a file's name */
    const char *branch; /* at launch; empty if there was none */
    struct git_id head; /* the same */
    bool is_named;      /* on the command line */
};

typedef VEC(struct candidate) candidates;

/* Adds a log that the user named. It must be whole. */
void candidates_add_named(candidates *list, const char *path);
/* Adds, oldest first, the runs of this repository: in any of its worktrees, even a removed one. */
void candidates_add_local(candidates *list, struct repository *repository, const char *logs);

/* Whether its file has exactly these bytes. */
bool candidate_holds(const struct candidate *candidate, const struct buf *bytes);

/* Open runs are named by their logs' files. */
bool candidate_is_open(const struct candidate *candidate, const strings *open_runs);

/* A name for the run in ATTACHED_LOGS, without the suffix. To be freed. */
char *run_file_name(const Enclog__Header *header);
