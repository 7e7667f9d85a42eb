#include "launcher/suggest/merge.h"

#include "common/cleanup.h"
#include "common/path.h"

/* More lines than this below a directory merge, though none are siblings. */
#define MAX_SCATTERED 5

/* With the slash first, all that is below a directory follows it without a gap. */
static int rank(char byte)
{
    return byte == '/' ? 1 : 2 * (uint8_t)byte;
}

static int by_path(const void *a, const void *b)
{
    const char *one = ((const struct need *)a)->value, *other = ((const struct need *)b)->value;

    while (*one && *one == *other) {
        one++;
        other++;
    }
    return rank(*one) - rank(*other);
}

/* Lines move towards the front of the array as they are reduced. */
struct pass {
    const struct merger *merger;
    struct need *lines;
    size_t next, total, kept;
};

static bool next_is_in(const struct pass *pass, const char *directory)
{
    return pass->next < pass->total &&
           path_within(span_str(pass->lines[pass->next].value), directory);
}

static void collapse(struct pass *pass, size_t first, const char *directory)
{
    while (pass->kept > first + 1)
        pass->lines[first].count += pass->lines[--pass->kept].count;
    pass->lines[first].value = arena_copy(pass->merger->memory, directory, strlen(directory));
}

static bool is_crowded(const struct pass *pass, size_t first, const char *directory)
{
    size_t children = 0;

    if (pass->kept - first > MAX_SCATTERED)
        return true;
    for (size_t i = first; i < pass->kept; i++)
        children += span_is(parent_span(pass->lines[i].value), directory);
    return children > 1;
}

/* Takes all the lines at or below the first `len` bytes of the next one. */
static void reduce(struct pass *pass, size_t len)
{
    AUTO_FREE char *directory = xmemdup(pass->lines[pass->next].value, len);
    bool is_line = !pass->lines[pass->next].value[len];
    size_t first = pass->kept;

    while (next_is_in(pass, directory)) {
        const char *path = pass->lines[pass->next].value;

        if (is_line)
            pass->lines[pass->kept++] = pass->lines[pass->next++];
        else
            reduce(pass, (size_t)(strchrnul(path + len + 1, '/') - path));
    }
    if (is_line || (len && is_crowded(pass, first, directory) &&
                    pass->merger->permits(pass->merger->context, directory)))
        collapse(pass, first, directory);
}

void merge_paths(needs *lines, const struct merger *merger)
{
    struct pass pass = {merger, lines->at, .total = lines->len};

    if (!lines->len)
        return;
    qsort(lines->at, lines->len, sizeof(*lines->at), by_path);
    reduce(&pass, 0);
    lines->len = pass.kept;
}
