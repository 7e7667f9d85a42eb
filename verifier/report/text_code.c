/* What ran: programs by their pins, and apart from them all that no pin vouches for. */
#include <inttypes.h>

#include "common/cleanup.h"
#include "verifier/report/text.h"

#define MAX_UNPINNED_SHOWN ((size_t)50)

static void print_pin(const struct log_pin *pin, bool again)
{
    AUTO_BUF struct buf line = {0};

    buf_add_str(&line, "  from ");
    buf_add(&line, pin->path);
    buf_format(&line, "%s, sha256:%s", again ? " as pinned again during the run" : "",
               digest_hex(&pin->root).text);
    show(&line);
}

static void print_file(const struct file_count *used, enum role role)
{
    AUTO_BUF struct buf line = {0};

    buf_format(&line, "  %6" PRIu64 "  %.12s  ", used->times[role],
               digest_hex(&used->file->sha256).text);
    add_file_path(&line, used->file);
    show(&line);
}

static int compare_by_pin(const void *a, const void *b)
{
    const struct log_file *left = ((const struct file_count *)a)->file;
    const struct log_file *right = ((const struct file_count *)b)->file;

    if (left->pin != right->pin)
        return left->pin->number < right->pin->number ? -1 : 1;
    return span_compare(left->path, right->path);
}

static void print_pinned_programs(const Enclog__Header *header, const struct summary *summary)
{
    AUTO_FREE struct file_count *sorted = xcalloc(summary->files.len, sizeof(*sorted));
    size_t count = 0;

    FOR_EACH(used, &summary->files)
        if (used->file->pin && used->times[AS_PROGRAM])
            sorted[count++] = *used;
    qsort(sorted, count, sizeof(*sorted), compare_by_pin);
    for (size_t i = 0; i < count; i++) {
        const struct log_pin *pin = sorted[i].file->pin;

        if (i == 0 || pin != sorted[i - 1].file->pin)
            print_pin(pin, pin->number >= header->n_pins);
        print_file(&sorted[i], AS_PROGRAM);
    }
}

static void print_unpinned(const struct summary *summary, enum role role, const char *title)
{
    size_t shown = 0;

    if (summary->unpinned[role])
        printf("  %s\n", title);
    FOR_EACH(used, &summary->files)
        if (!used->file->pin && used->times[role] && shown++ < MAX_UNPINNED_SHOWN)
            print_file(used, role);
    if (shown > MAX_UNPINNED_SHOWN)
        printf("  and %zu more; --format json lists them all\n", shown - MAX_UNPINNED_SHOWN);
}

static void print_others(const struct summary *summary, enum role role, const char *name,
                         const char *title)
{
    size_t all = summary->different[role];

    if (all)
        printf("%s: %zu different, %zu of them pinned\n", name, all, all - summary->unpinned[role]);
    print_unpinned(summary, role, title);
}

void print_code(const Enclog__Header *header, const struct summary *summary)
{
    static const char built[] = "built: from writable places";

    printf("\nPrograms: %" PRIu64 " started, %zu different\n", summary->execs,
           summary->different[AS_PROGRAM]);
    print_pinned_programs(header, summary);
    print_unpinned(summary, AS_PROGRAM, built);
    print_others(summary, AS_LIBRARY, "Libraries", built);
    print_others(summary, AS_SCRIPT, "Scripts", "from the workspace, or otherwise not pinned");
}
