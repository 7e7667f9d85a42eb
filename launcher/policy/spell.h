/* Writing policy files. */
#pragma once

#include "common/buf.h"

/* Adds the text as one YAML value, quoted if need be, and inert at a terminal. */
void spell_value(struct buf *line, const char *text);

/* Prints the line on standard output, with any text as a comment beside it. */
void print_with_comment(struct buf *line, const char *comment);
