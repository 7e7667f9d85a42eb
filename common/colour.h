/* Colour for the few words that a reader looks for first. It never carries meaning alone. */
#pragma once

#include <stdio.h>

enum colour {
    COLOUR_GOOD,
    COLOUR_DOUBTFUL,
    COLOUR_BAD,
};

/* Writes a word of our own, coloured if this is a terminal and the user has not set NO_COLOR. */
void put_coloured(FILE *out, enum colour colour, const char *word);
