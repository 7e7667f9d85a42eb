/*
 * Report text is our own words with quotations in it. A quotation is escaped as for a terminal, so
 * two control bytes can mark its ends, and each format sets it off in a way that keeps it inert.
 */
#pragma once

#include "common/buf.h"

void add_quote(struct buf *out, struct span foreign);
/* Quotes the content of a buffer, and empties that. */
void move_quote(struct buf *out, struct buf *foreign);

struct style {
    const char *open, *close;
    const char *unsafe; /* bytes that a quotation has as \xNN instead */
    bool is_xml;
};

/* For places that may or may not render Markdown. */
extern const struct style cautious_style;

void add_styled(struct buf *out, const char *text, const struct style *style);
void print_styled(const char *text, const struct style *style);

/* Takes one of several foreign lines, and makes it ready to print. Tabs stay. */
MUST_CHECK bool take_block_line(struct span *block, const struct style *style, struct buf *line);
