/* The lists in the text report. */
#pragma once

#include "audit/summary/summary.h"
#include "common/escape.h"

#define MAX_LINE_SHOWN ((size_t)1000)

/* Prints the line, shortened and escaped, and empties it. */
static inline void show(struct buf *line)
{
    shorten_line(line, MAX_LINE_SHOWN);
    flush_line(stdout, line);
}

struct text_list {
    uint8_t separator;
    int indent;      /* of all lines but the first */
    struct buf line; /* starts as the first line's label */
    size_t items;
};

void list_add(struct text_list *list, struct span item);
void list_end(struct text_list *list);

void print_code(const Enclog__Header *header, const struct summary *summary);
void print_traffic(const struct traffic *traffic);
void print_denials(const struct denials *denials);
void print_protected(const struct summary *summary);
void print_flagged(const struct summary *summary);
