#include "common/colour.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool wants_colour(FILE *out)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

    return !(refusal && *refusal) && terminal && *terminal && strcmp(terminal, "dumb") != 0 &&
           isatty(fileno(out));
}

void put_coloured(FILE *out, enum colour colour, const char *word)
{
    static const int codes[] = {[COLOUR_GOOD] = 32, [COLOUR_DOUBTFUL] = 33, [COLOUR_BAD] = 31};

    if (wants_colour(out))
        fprintf(out, "\033[1;%dm%s\033[0m", codes[colour], word);
    else
        fputs(word, out);
}
