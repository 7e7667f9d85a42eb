/*
 * The one summary behind the reports for a merge request: a verdict, a headline, and lists of
 * items. It takes nothing from a log that is not authentic. All text is as quote.h describes.
 */
#pragma once

#include "verifier/report/outcome.h"
#include "verifier/report/quote.h"

#define MAX_ITEMS 10000 /* of each level in a section; the rest are counted */

enum level {
    LEVEL_ERROR,   /* it fails the check */
    LEVEL_WARNING, /* it deserves a look */
    LEVEL_NOTE,
    LEVEL_COUNT
};

/* In the order of reports. */
enum topic {
    TOPIC_PROBLEMS,
    TOPIC_UNCOVERED,
    TOPIC_COVERED,
    TOPIC_FLAGS,
    TOPIC_DENIALS,
    TOPIC_HOSTS,
    TOPIC_RUNS,
    TOPIC_COUNT
};

struct topic_info {
    const char *id, *title;
    bool is_folded; /* at first, where a format can do that */
};

extern const struct topic_info topics[TOPIC_COUNT];

struct item {
    enum level level;
    int rank; /* within its level; lower comes first */
    const char *text;
    struct span file;  /* that it is about: a changed file or a log; unescaped */
    struct span block; /* unescaped lines to show below it: a diff, or a signer's line */
    size_t order, more_runs, last_run;
};

struct section {
    VEC(struct item) items; /* gravest first */
    size_t counts[LEVEL_COUNT];
    uint64_t omitted;
    const char *remark; /* or NULL */
};

struct brief {
    enum verdict verdict;
    const char *headline, *context;
    struct section sections[TOPIC_COUNT];

    struct traffic traffic;
    struct table denials; /* item numbers, to fold what several runs were refused */
    struct table offered; /* the keys whose line was given */
    uint64_t harmless;
    struct arena memory;
};

/* Logs are numbered from 1. */
void brief_add_log(struct brief *brief, const struct review *review, size_t number);
void brief_finish(struct brief *brief, const struct outcome *outcome);
void brief_of_failure(struct brief *brief, const char *reason);

/* Whether anything but the verdict itself deserves a look. */
bool brief_has_warnings(const struct brief *brief);

/* For the files that fill it in. */

/* Copies the item's file, and moves the text out of the buffer. */
void brief_add(struct brief *brief, enum topic topic, struct item item, struct buf *text);
void brief_add_failure(struct brief *brief, const struct failure *failure, struct span file);
void brief_add_range(struct brief *brief, const struct outcome *outcome);
const char *brief_keep(struct brief *brief, struct buf *text);
