/* The lists in the text report. */
#pragma once

#include "audit/summary.h"
#include "common/escape.h"

#define MAX_LINE_SHOWN ((size_t)1000)

/* Prints the line, shortened and escaped, and empties it. */
static inline void show(struct buf *line)
{
    shorten_line(line, MAX_LINE_SHOWN);
    flush_line(stdout, line);
}

void print_code(const Enclog__Header *header, const struct summary *summary);
void print_traffic(const struct traffic *traffic);
void print_denials(const struct denials *denials);
void print_protected(const struct summary *summary);
