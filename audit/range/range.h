/* The diff under review, and what logs say about its files. */
#pragma once

#include "audit/range/authors.h"
#include "audit/range/repository.h"
#include "audit/reader.h"
#include "audit/trust.h"
#include "common/table.h"

#define ATTACHED_LOGS ".enclos/logs/"
/* Earlier content that replaying needs, named by its id. git finds it by that id alone. */
#define CARRIED_CONTENT ATTACHED_LOGS "content/"
#define LOG_ATTRIBUTES ATTACHED_LOGS ".gitattributes"
#define LOG_ATTRIBUTES_TEXT "* binary -eol -filter -ident -working-tree-encoding\n"

#define MAX_RANGE_FILES 1000000
/* Changes to paths outside the diff, which matter only if a file was moved from there. */
#define MAX_OTHER_STEPS 500000

enum coverage {
    NO_RUN,
    NOT_BY_RUN,
    EDITED_BEFORE,
    EDITED_BETWEEN,
    EDITED_AFTER,
    EDITED,
    CONTENT_MISSING,
    NOT_REPLAYED,
    COVERED,
    COVERED_BY_REPLAY,
};

struct run {
    const char *name;
    struct span place; /* equal for runs of one signer in one workspace */
    uint64_t started, ended;
    bool counts;
};

/* Earlier content that replaying needed. */
struct carried {
    struct git_id id;
    struct span content;
    struct span unseen; /* its lines that are neither in the base nor in the head */
};

typedef VEC(struct carried) carried_list;
typedef VEC(struct step *) step_list;

/* How the content that a step moved had come about at its source. */
struct provenance {
    bool is_explained; /* by the base and runs */
    step_list steps;
    carried_list carried;
};

struct step {
    struct change change;
    const struct author **authors; /* ends in NULL; equal ones are one object */
    struct provenance *provenance; /* if the change has a move */
    size_t run;
    size_t visit; /* for walks that must not repeat it */
    bool used;    /* it led to the file's content */
};

struct range_file {
    struct span path;
    struct version base, head;
    VEC(struct step) steps;

    enum coverage coverage;
    bool gets_diff;        /* it is among the first that are not covered */
    struct span remaining; /* a diff of what no run explains; empty if that is not at hand */
    carried_list carried;  /* if the range collects that */
    /* The used steps, and those at the paths that they moved content from, in order of runs. */
    step_list basis;
};

struct range {
    struct repository *repository;
    struct git_id merge_base, head;
    VEC(struct range_file) files;
    VEC(struct range_file) others;     /* that runs changed, and the diff does not */
    VEC(struct git_difference) stored; /* what differs in ATTACHED_LOGS */
    VEC(struct run) runs;
    bool collects_content;
    size_t covered, diffs, other_steps, visits;
    struct table numbers, other_numbers; /* by path */
    struct authors authors;
    struct arena memory;
};

void range_open(struct range *range, struct repository *repository, const struct git_id *merge_base,
                const struct git_id *head);
void range_free(struct range *range);

/* Among the files and the others; NULL if no change names the path. */
struct range_file *range_find(const struct range *range, struct span path);

/* Takes a log's records. Follow them with range_end_log(). */
void range_add_event(struct range *range, const struct event *event);
/* Only the changes of a log that counts can cover a file. */
void range_end_log(struct range *range, const char *name, const struct log_reader *log,
                   bool counts);

bool is_added_log(const struct git_difference *stored);
/* Opens a log that is a blob. The bytes must outlive the reader. */
bool log_open_blob(struct log_reader *log, struct repository *repository,
                   const struct version *version, struct buf *bytes);

static inline bool is_covered(const struct range_file *file)
{
    return file->coverage >= COVERED;
}

/* Goes through the runs that led to a file's content, by one step of each. Start at 0. */
const struct step *next_used_run(const struct range_file *file, size_t *position);
/* The programs that led to a covered file's content, or that changed another at all. Free it. */
author_list authors_of(const struct range_file *file, const struct range *range);

/* For JSON, and for people. */
const char *coverage_name(enum coverage coverage);
const char *coverage_text(enum coverage coverage);
/* "added", "deleted" or "changed". */
const char *difference_name(const struct version *before, const struct version *after);
