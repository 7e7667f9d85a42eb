/* The output formats. Each writes to standard output as the logs are read. */
#pragma once

#include "verifier/review.h"

/* Only name and log are required. */
struct report {
    const char *name;
    event_fn *event;
    void (*log)(const struct review *review, size_t index);
    void (*end)(enum verdict verdict, size_t logs);
    /* Called in place of the others when no log could be looked at. */
    void (*failure)(const char *reason);
};

extern const struct report text_report, json_report, events_report;
