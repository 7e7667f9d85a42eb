/*
 * How a program in a run asks the monitor about that run: by a prctl(2) that no kernel knows. It
 * needs no file, socket or variable, so no policy can take it away.
 */
#pragma once

#include "common/buf.h"

#define PR_ENCLOS_QUESTION 0x454e434c

enum question {
    QUESTION_IS_RUN,
    QUESTION_RULES,
    QUESTION_REFUSALS,
    QUESTION_NEW_REFUSALS,    /* since this was last asked */
    QUESTION_UNTOLD_REFUSALS, /* the same for hooks, which must not use up the agent's own news */
    QUESTION_READ_DRIFT, /* why a pinned file is refused, or nothing; these two take its path */
    QUESTION_CODE_DRIFT,
    QUESTION_HIDDEN, /* the pattern that hides a path, or nothing; without a path, all patterns */
};

bool is_inside_run(void);
/* Appends the answer. Ends the program if there is none. */
void ask_monitor(enum question question, const char *path, struct buf *answer);

/* Answers are words, each followed by a NUL. A word ends at a NUL of its own. */
void word_add(struct buf *out, struct span word);
void word_add_str(struct buf *out, const char *word);
void word_add_number(struct buf *out, uint64_t number);
/* Past the end, these give "" and 0. */
const char *word_take(struct span *words);
uint64_t word_take_number(struct span *words);
