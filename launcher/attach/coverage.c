#include "launcher/attach/coverage.h"

#include "common/escape.h"

#define MAX_FILES_SHOWN ((size_t)20)
#define MAX_DIFF_LINES 12
#define MAX_DIFF_WIDTH ((size_t)160)

static void show_uncovered(const struct range_file *file)
{
    struct span rest = file->remaining, line;

    print_line(stdout, "  not covered: %.*s: %s", (int)file->path.len,
               (const char *)file->path.data, coverage_text(file->coverage));
    for (int shown = 0; shown < MAX_DIFF_LINES && span_take_until(&rest, '\n', &line); shown++)
        print_line(stdout, "    | %.*s",
                   (int)(line.len < MAX_DIFF_WIDTH ? line.len : MAX_DIFF_WIDTH),
                   (const char *)line.data);
    if (rest.len)
        puts("    | ...");
}

void show_coverage(const struct base *base, const struct range *range)
{
    size_t uncovered = 0;

    print_line(stdout, "%zu of %zu files covered, against %s", range->covered, range->files.len,
               base->name);
    FOR_EACH(file, &range->files)
        if (!is_covered(file) && uncovered++ < MAX_FILES_SHOWN)
            show_uncovered(file);
    if (uncovered > MAX_FILES_SHOWN)
        printf("  and %zu more\n", uncovered - MAX_FILES_SHOWN);
}
