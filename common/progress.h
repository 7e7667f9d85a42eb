/* A progress bar on standard error. Where that is no terminal, a line for each quarter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool enabled;
    uint64_t total; /* bytes */
    uint64_t due;   /* when to draw next; 0 before the first call */
    bool drawn;
    unsigned quarters;
};

/* May be called at any rate. */
void progress_show(struct progress *progress, uint64_t done);
/* Completes the bar. Work that was too quick to show one stays silent. */
void progress_end(struct progress *progress, uint64_t done);
