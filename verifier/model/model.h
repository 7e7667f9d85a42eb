/*
 * What a report says about single logs or a range, whatever its format. Each fact is stated once,
 * in up to three forms: as data, as detail lines under its log, and as an item in a section that
 * all logs share. Of a log that is not authentic, the model has only the verdict and the key.
 */
#pragma once

#include <jansson.h>

#include "audit/review/proposal.h"
#include "verifier/model/quote.h"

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
    TOPIC_CHECKS,
    TOPIC_UNCOVERED,
    TOPIC_COVERED,
    TOPIC_FLAGS,
    TOPIC_COMMANDS,
    TOPIC_DENIALS,
    TOPIC_HOSTS,
    TOPIC_RUNS,
    TOPIC_COUNT
};

struct topic_info {
    const char *id, *title;
    bool is_folded; /* it starts collapsed, in formats that can do that */
};

extern const struct topic_info topics[TOPIC_COUNT];

struct item {
    enum level level;
    int rank;          /* within its level; lower comes first */
    const char *text;  /* as quote.h describes it */
    struct span file;  /* that it is about: a changed file or a log; unescaped */
    struct span block; /* unescaped lines to show below it: a diff, or a signer's line */
    size_t order, more_runs, last_run;
    /* Where it leads in the process tree: to a record of a run, or to a file's writers. */
    size_t run;
    uint64_t seq;
    struct span writers; /* each as add_writer_key() has it */
};

struct section {
    VEC(struct item) items; /* most severe first */
    size_t counts[LEVEL_COUNT];
    uint64_t omitted;
    const char *remark; /* or NULL */
};

/* The groups of a log's detail lines, in the order in which they are shown. */
enum part {
    PART_ADVISORIES, /* these four weaken what the rest means, so they come first */
    PART_WITHHELD,
    PART_DEBUG,
    PART_BUILD,
    PART_SIGNER,
    PART_COMMAND,
    PART_WORKSPACE,
    PART_TIMES,
    PART_HOST,
    PART_ASSURED,
    PART_NOT_ASSURED,
    PART_PROTECTED, /* from here on, each is a paragraph whose first line is its title */
    PART_FLAGGED,
    PART_COMMANDS,
    PART_CODE,
    PART_NETWORK,
    PART_DENIALS,
    PART_COUNT
};

/* One line. It may end in a list, which a format can wrap between the items. */
struct detail {
    const char *label, *suffix; /* either may be NULL */
    struct buf text;            /* unescaped */
    VEC(size_t) items;          /* where each starts in the text */
    uint8_t separator;
};

struct log_entry {
    size_t number; /* from 1 */
    const char *path;
    enum verdict verdict;
    bool is_authentic;
    const char *problem; /* NULL if there is none but the failed requirements */
    const failures *failed;
    json_t *data;
    VEC(struct detail) details[PART_COUNT];
};

struct model;

/* A range can have a million files, so the entries of such a list are made on demand. */
struct data_list {
    const char *key;
    size_t len;
    json_t *(*entry)(const struct model *model, size_t index);
};

struct model {
    /* Set by the caller. */
    const struct terms *terms;
    const struct proposal *proposal; /* NULL without --range */
    bool with_lists; /* in a log's data; they double the memory that a large log needs */
    enum verdict verdict;
    failures failed; /* those that are about no single log */

    size_t logs;
    const char *headline, *context;
    struct section sections[TOPIC_COUNT];
    json_t *data;
    VEC(struct data_list) lists;

    struct traffic traffic;
    struct table denials; /* item numbers by text, to merge equal denials of several runs */
    struct table offered; /* the keys whose signers line is already an item */
    uint64_t harmless, credential_attempts;
    struct arena memory;
};

/* The entry points into the review. Free it before the next log: there can be thousands. */
void model_add_log(struct model *model, const struct review *review, struct log_entry *entry);
void log_entry_free(struct log_entry *entry);
void model_finish(struct model *model);
/* Fills an empty model for a check that could not be made. */
void model_of_failure(struct model *model, const char *reason);

/* Whether anything but the verdict itself deserves a look. */
bool model_has_warnings(const struct model *model);

/* A word that names a program with its script, and that needs no escaping. */
void add_writer_key(struct buf *out, const struct author *author);

/* The data of one record. Records are too many to keep, so they are not part of the model. */
json_t *record_value(const struct event *event);
