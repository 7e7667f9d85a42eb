/* The output formats. Each writes to standard output. */
#pragma once

#include "verifier/report/brief.h"

/* A report prints as the logs are read, or prints the brief at the end. The rest is NULL. */
struct report {
    const char *name;
    void (*event)(const struct event *event);
    void (*log)(const struct review *review, size_t index);
    void (*end)(const struct outcome *outcome);
    void (*brief)(const struct brief *brief);
    /* Called in place of `end` if the program has to give up. */
    void (*failure)(const char *reason);
    bool is_for_terminal; /* where standard error says why it gave up */
};

extern const struct report text_report, brief_text_report, json_report, events_report,
    markdown_report, html_report, junit_report, codequality_report, sarif_report;

/* Writes the verdict's name, in colour where that is wanted. */
void print_verdict(enum verdict verdict);

/* Has die() leave a well-formed report, until report_finish(). */
void report_failures_in(const struct report *report);
void report_finish(const struct report *report, struct brief *brief, const struct outcome *outcome);
