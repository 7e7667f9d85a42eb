/* A run's denials, grouped and ranked for reports. */
#pragma once

#include "audit/summary/concern.h"
#include "common/table.h"

/* For each concern, so that a flood of one cannot crowd out another. The rest are only counted. */
#define MAX_DENIAL_GROUPS 10000
/* Past that, so many more are kept, if each is the first of its kind. */
#define MAX_LATE_KINDS 1000
/* More targets than this in one directory, or directories of one kind, make one line. */
#define MAX_UNFOLDED 10

/* Denials that are alike in everything but their time and process. */
struct denial_group {
    Enclog__Deny__Op op;
    enum concern concern;
    const char *habit; /* if it is harmless */
    bool withheld, folded;
    struct span target, to, reason;
    struct span code;               /* empty in format 1 */
    const struct log_file *program; /* or NULL */
    uint64_t first_seq, count;
    size_t fold, kind;
};

/* Groups that differ only in the last name of their targets, and in names that are numbers. */
struct denial_fold {
    uint64_t count;
    size_t groups, first_group;
};

/* Groups with one operation and reason, in one part of the machine, by any program. */
struct denial_kind {
    uint64_t count;
    size_t directories, first_group;
};

struct habit_count {
    const char *habit;
    uint64_t count;
};

struct denials {
    uint64_t total, ungrouped, by_concern[CONCERN_COUNT];
    VEC(struct denial_group) groups; /* in order of first sight */
    VEC(struct denial_fold) folds;
    VEC(struct denial_kind) kinds;
    VEC(struct habit_count) habits;

    size_t groups_of[CONCERN_COUNT];
    struct table group_numbers, fold_numbers, kind_numbers, directories;
    struct buf key; /* of the last denial; kept for its memory */
    struct arena memory;
};

void denials_add(struct denials *denials, const Enclog__Header *header, const struct event *event);
/* Adds a group from another list, as often as its count says. */
void denials_add_group(struct denials *denials, const Enclog__Header *header,
                       struct denial_group group);
void denials_free(struct denials *denials);

typedef VEC(struct denial_group) denial_lines;

/*
 * The first lines of a report, gravest first, without the harmless ones. Each kind gets a line
 * before any gets a second. A folded line is the first group of its fold or kind, with the count of
 * them all. Returns how many denials they leave out.
 */
uint64_t denials_rank(const struct denials *denials, size_t most, denial_lines *lines);

/* "read /path (3 times)", the same in every report. */
void add_denial_text(struct buf *out, const struct denial_group *line);
/* "95 harmless: listing processes (91), nscd (4)". */
void add_harmless_text(struct buf *out, const struct denials *denials);
