/* Makes foreign bytes inert, without loss, at the point where they leave the program. */
#pragma once

#include <stdio.h>

#include "common/buf.h"

/* Writes controls, invisible characters and invalid UTF-8 as \xNN, and a backslash as \\. */
void escape_for_terminal(struct buf *out, struct span text);

/*
 * Yields valid UTF-8. Valid input stays as it is, except that a backslash which would read as an
 * escape becomes \x5c. Each byte outside valid UTF-8 becomes \x80 to \xff.
 */
void escape_to_utf8(struct buf *out, struct span text);

/* Cuts the line to the limit, and says how much was left out. */
void shorten_line(struct buf *line, size_t limit);

/* Writes the line escaped for a terminal, then a newline, and empties it. */
void flush_line(FILE *out, struct buf *line);
void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);
