/* What a run did, counted up for reports. It points into the reader, which must outlive it. */
#pragma once

#include "audit/reader.h"
#include "audit/summary/commands.h"
#include "audit/summary/denials.h"
#include "audit/summary/requests.h"

/* Of tracked files, of the others, of flagged ones, and of secrets. The rest are only counted. */
#define MAX_PROTECTED_KEPT 1000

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

struct protected_entry {
    Enclog__Protected__How how;
    bool tracked, withheld;
    struct span path, key;
    uint64_t seq;
};

struct flagged_entry {
    Enclog__Protected__How how;
    bool withheld;
    struct span path, kind;
};

struct summary {
    const Enclog__Header *header;
    uint64_t events, execs, withheld, first_withheld;
    uint64_t handovers, unconfirmed;
    uint64_t changes, skipped;
    uint64_t checkouts, others_changes; /* among the changes */
    bool changes_unknown;
    uint64_t protected_changes, tracked_changes;        /* the first leaves out the second */
    size_t different[ROLE_COUNT], unpinned[ROLE_COUNT]; /* files */
    struct span command;          /* arguments of the first program; empty if none or withheld */
    VEC(struct file_count) files; /* in order of first use */
    struct commands commands;
    struct denials denials;
    struct traffic traffic;
    struct requests requests;
    VEC(struct span) grants; /* as add_grant_text() has them */
    VEC(struct protected_entry) protected;
    VEC(struct flagged_entry) flagged;
    uint64_t flagged_changes;
    VEC(struct span) secret_files; /* that the run read; empty if withheld */
    uint64_t secret_reads;
    VEC(const struct log_pin *) pins; /* the header's, then those pinned again */
    struct arena memory;
};

/* Takes a log that was just opened, and then each of its records. */
void summary_begin(struct summary *summary, const struct log_reader *log);
void summary_add(struct summary *summary, const struct event *event);
void summary_finish(struct summary *summary);
/* All of those, to the log's end. */
void summarise(struct summary *summary, struct log_reader *log);
void summary_free(struct summary *summary);

/* Whether the header lists the guarantee, and nothing in the run took it away. */
bool summary_assures(const struct summary *summary, const struct guarantee *guarantee);

/* The programs and libraries that came from writable places. */
static inline size_t count_built(const struct summary *summary)
{
    return summary->unpinned[AS_PROGRAM] + summary->unpinned[AS_LIBRARY];
}

/* The first program's arguments, or why there are none. */
void add_command_text(struct buf *out, const struct summary *summary);
/* "3 file changes, 1 not by the run"; nothing if there is nothing to say. */
void add_changes_text(struct buf *out, const struct summary *summary);

/* "HOST:PORT", as in a rule. */
void add_grant_text(struct buf *out, const struct event *event);

/* The entry points into the event. */
struct protected_entry protected_entry_of(const struct event *event);
/* "added core.fsmonitor in /path", the same in every report. */
void add_protected_text(struct buf *out, const struct protected_entry *change);

/* The same two for a flagged file: "added /path (agent)". */
struct flagged_entry flagged_entry_of(const struct event *event);
void add_flagged_text(struct buf *out, const struct flagged_entry *change);

/* A path, from the workspace if it is in there. An empty one is withheld. */
void add_workspace_path(struct buf *out, const struct summary *summary, struct span path);
