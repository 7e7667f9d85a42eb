/* The output formats. Each only renders the model, to standard output. */
#pragma once

#include "verifier/model/model.h"

struct report {
    const char *name;
    void (*event)(const struct event *event);   /* for each record of a trusted signer; or NULL */
    void (*log)(const struct log_entry *entry); /* after each log; or NULL */
    void (*end)(const struct model *model);
    bool needs_lists; /* see model.with_lists */
    bool
        is_for_terminal; /* a fatal error is then only on standard error, and `end` is not called */
};

extern const struct report text_report, brief_text_report, json_report, events_report,
    markdown_report, html_report, junit_report, codequality_report, sarif_report, intoto_report;

/* Makes die() leave a well-formed report, until report_finish(). */
void report_failures_in(const struct report *report);
void report_finish(const struct report *report, struct model *model);
