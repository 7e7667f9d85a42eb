/* Makes few lines of many paths. It looks at no file. */
#pragma once

#include "launcher/suggest/suggestion.h"

struct merger {
    bool (*permits)(void *context, const char *directory);
    void *context;
    struct arena *memory;
};

/*
 * Sorts canonical paths, drops those that another covers, and replaces siblings with their
 * directory where that is permitted, from the bottom up. The counts add up as before.
 */
void merge_paths(needs *lines, const struct merger *merger);
