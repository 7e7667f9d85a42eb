#include "common/spelling.h"

#include <ctype.h>
#include <fcntl.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/path.h"

#define MOST_SLIPS 2
#define SHORTEST_START 3

static bool same_letter(char a, char b)
{
    return tolower((uint8_t)a) == tolower((uint8_t)b);
}

/* A slip is a letter left out, added or changed, or two that are swapped. */
static bool within_slips(const char *a, const char *b, size_t slips)
{
    for (; *a && same_letter(*a, *b); a++)
        b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= slips;
    if (!slips--)
        return false;
    return within_slips(a + 1, b, slips) || within_slips(a, b + 1, slips) ||
           within_slips(a + 1, b + 1, slips) ||
           (same_letter(a[0], b[1]) && same_letter(a[1], b[0]) &&
            within_slips(a + 2, b + 2, slips));
}

void guess_offer(struct guess *guess, const char *word, const char *meant)
{
    for (size_t slips = 0; slips <= MOST_SLIPS && 2 * slips < strlen(word); slips++) {
        if ((!guess->meant || slips < guess->distance) && within_slips(guess->typed, word, slips)) {
            guess->meant = meant;
            guess->distance = slips;
        }
    }
}

void guess_offer_name(struct guess *guess, const char *name)
{
    size_t typed = strlen(guess->typed), whole = strlen(name);
    size_t shared = typed < whole ? typed : whole;

    guess_offer(guess, name, name);
    if (!guess->meant && shared >= SHORTEST_START && strncasecmp(guess->typed, name, shared) == 0) {
        guess->meant = name;
        guess->distance = MOST_SLIPS + 1;
    }
}

char *guess_neighbour(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    struct guess guess = {.typed = path_name(path)};
    AUTO_STRINGS strings names = {0};

    if (list_directory(AT_FDCWD, parent, &names) == 0) {
        strings_sort(&names);
        FOR_EACH(name, &names)
            if (strcmp(*name, guess.typed) != 0)
                guess_offer(&guess, *name, *name);
    }
    return guess.meant ? xstrdup(guess.meant) : NULL;
}
