/*
 * What the run's command, usually an agent, chose to run: its own children, without their shell
 * boilerplate and without its housekeeping. This is a digest by appearance; the records have all.
 */
#pragma once

#include "audit/event.h"
#include "common/table.h"

#define MAX_COMMAND_LINES 10000 /* that succeeded, and again that did not; the rest are counted */
#define MAX_COMMAND_SIZE (4 * KIB)

/* Commands with the same text and the same end. */
struct command_line {
    struct span text;
    Enclog__Exit exit;  /* not set if the log ends first */
    bool is_built;      /* the program came from a writable place */
    bool passed_later;  /* it failed, and the same text succeeded after that */
    uint64_t first_seq; /* of the first start */
    uint64_t last_seq;  /* of the last end */
    uint64_t count;
};

struct commands {
    uint64_t total, failed, unlisted;
    VEC(struct command_line) lines; /* once finished: failures first, then in order of starting */

    bool has_agent;
    size_t listed[2];
    VEC(struct watched_process) processes;
    VEC(size_t) free_slots;
    struct table slots, numbers; /* by pid, counted from 1; and of the lines */
    struct arena memory;
};

/* For exec and exit records. */
void commands_add(struct commands *commands, const struct event *event);
void commands_finish(struct commands *commands);
void commands_free(struct commands *commands);

/* Lower comes first: failures, then those that passed later, then the rest. */
int command_rank(const struct command_line *line);
/* "exit 1, 3 times, later exit 0", the same in every report. */
void add_command_ending(struct buf *out, const struct command_line *line);
