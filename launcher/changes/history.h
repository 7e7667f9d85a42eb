/* The steps by which the run's programs changed each file. It only keeps what it is told. */
#pragma once

#include "audit/change.h"
#include "launcher/changes/content.h"
#include "launcher/changes/scope.h"

/* Of files and steps together. Past it, changes are not credited to the run. */
#define MAX_HISTORY 2000000

#define NO_SCRIPT UINT32_MAX

/* A program, by the numbers that the log has for its files. */
struct writer {
    uint32_t program, script;
};

struct writers {
    struct writer at[MAX_WRITERS];
    size_t len;
};

/* What the index held for a file that git could not merge. */
struct conflict {
    struct version marked; /* what git wrote to the work tree */
    struct version ours;
    struct merge merge;
};

struct file_step {
    struct file_step *previous, *next;
    struct content before, after;
    struct writers writers;
    const char *branch;   /* NULL if it is not known */
    uint64_t stamp;       /* of the file with `after`, or 0 */
    uint64_t time;        /* when it ended, since 1970 */
    uint64_t index_stamp; /* of git's index, when the step began */

    const struct conflict *conflict; /* if `before` had one */
    bool needs_conflict;             /* without one it is a checkout, and no step */
    struct file *source;             /* if the content was moved here, and what it was there */
    struct content moved;

    bool is_from_nothing; /* the run made the file, and nobody else has touched it */
    bool is_closed;       /* a move refers to its result */
    bool is_in_index;     /* it changed the index alone */
};

struct file {
    const struct tree *tree;
    const char *path, *name; /* canonical, and within the tree */
    struct file_step *first, *last;
    bool is_source;         /* of a move */
    struct open_file *open; /* while the run writes to it */
    uint64_t stamp;         /* when it was last read */
    uint64_t busy_until;    /* see inspect.h */
};

struct history {
    VEC(struct file *) files;
    struct table numbers; /* by outer tree and path */
    size_t steps;
    bool is_full;
    struct arena memory;
};

/* NULL if it is not there; for the second, if the history is full. */
struct file *history_find(const struct history *history, const struct tree *tree, const char *path);
struct file *history_file(struct history *history, const struct tree *tree, const char *path);

void file_set_tree(struct file *file, const struct tree *tree);
void writers_add(struct writers *writers, struct writer writer);

/* Whether the last step left this content. */
bool history_ends_in(const struct file *file, const struct content *content);

/*
 * Adds a step, unless one of its ends is unknown. Steps in a row fold into one, but not across a
 * change to the index: what the file held then may have been committed.
 */
void history_add(struct history *history, struct file *file, struct file_step step);
/*
 * For content that is about to leave a file. Returns whether the run made it from nothing. If not,
 * the step that led to it is kept whole, so that a move can refer to it.
 */
bool history_hand_on(struct file *source, const struct content *content);
/* As history_add(), for a step whose result has just come from another watched file. */
void history_add_moved(struct history *history, struct file *file, struct file_step step,
                       struct file *source);
