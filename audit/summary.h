/* What a run did, counted up for reports. It points into the reader, which must outlive it. */
#pragma once

#include "audit/reader.h"
#include "common/table.h"

/* Past this many, denials are still counted, but no longer told apart. */
#define MAX_DENIAL_GROUPS 10000

enum role {
    AS_PROGRAM,
    AS_LIBRARY,
    AS_SCRIPT,
    ROLE_COUNT
};

struct file_count {
    const struct log_file *file;
    uint64_t times[ROLE_COUNT];
};

struct denial_group {
    Enclog__Deny__Op op;
    bool withheld;
    struct span target, to, reason;
    const struct log_file *program; /* or NULL */
    uint64_t first_seq, count;
};

struct summary {
    uint64_t events, execs, denials, ungrouped_denials, withheld, first_withheld;
    uint64_t handovers, unconfirmed;
    size_t different[ROLE_COUNT], unpinned[ROLE_COUNT]; /* files */
    struct span command;          /* arguments of the first program; empty if none or withheld */
    VEC(struct file_count) files; /* in order of first use */
    VEC(struct denial_group) denial_groups; /* likewise */
    VEC(const struct log_pin *) pins;       /* the header's, then those pinned again */

    struct table group_numbers;
    struct arena memory;
};

typedef void event_fn(const struct event *event);

/* Reads an opened log to its end. on_event, unless NULL, sees each record too. */
void summarise(struct summary *summary, struct log_reader *log, event_fn *on_event);
void summary_free(struct summary *summary);

/* Whether the header lists the guarantee, and nothing in the run took it away. */
bool summary_assures(const struct summary *summary, const Enclog__Header *header,
                     const struct guarantee *guarantee);

/* "read /path (3 times)", the same in every report. */
void add_denial_text(struct buf *out, const struct denial_group *group);
