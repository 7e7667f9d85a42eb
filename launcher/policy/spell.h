/* Writing policy files. */
#pragma once

#include "common/buf.h"

/*
 * Adds the text as one YAML value, quoted if need be, and inert at a terminal. Returns false if it
 * is not UTF-8. Such a byte becomes "\udcNN", which is refused when read, and so never taken for
 * another name.
 */
bool spell_value(struct buf *line, const char *text);

/* Prints the line on standard output, with any text as a comment beside it. */
void print_with_comment(struct buf *line, const char *comment);
