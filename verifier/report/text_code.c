/* What ran: programs by their pins, and apart from them all that no pin vouches for. */
#include <inttypes.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "verifier/report/text.h"

#define MAX_UNPINNED_SHOWN ((size_t)50)
/* More pinned programs than this are only named: their pin's root vouches for the hashes. */
#define MAX_PINNED_IN_FULL ((size_t)5)

static void add_pin(struct buf *line, const Enclog__Header *header, const struct log_pin *pin)
{
    buf_add_str(line, "  from ");
    buf_add(line, pin->path);
    if (pin->number >= header->n_pins)
        buf_add_str(line, " as pinned again during the run");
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

static void print_in_full(const Enclog__Header *header, const struct file_count *used, size_t count)
{
    AUTO_BUF struct buf line = {0};

    add_pin(&line, header, used->file->pin);
    buf_format(&line, ", sha256:%s", digest_hex(&used->file->pin->root).text);
    show(&line);
    for (size_t i = 0; i < count; i++)
        print_file(&used[i], AS_PROGRAM);
}

static void print_names(const Enclog__Header *header, const struct file_count *used, size_t count)
{
    struct text_list list = {',', .indent = 4};

    add_pin(&list.line, header, used->file->pin);
    buf_format(&list.line, ", sha256:%.12s: ", digest_hex(&used->file->pin->root).text);
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = xmemdup(used[i].file->path.data, used[i].file->path.len);
        AUTO_BUF struct buf item = {0};

        buf_add_str(&item, path_name(path));
        if (used[i].times[AS_PROGRAM] > 1)
            buf_format(&item, " (%" PRIu64 ")", used[i].times[AS_PROGRAM]);
        list_add(&list, buf_span(&item));
    }
    list_end(&list);
}

static void print_pinned_programs(const Enclog__Header *header, const struct summary *summary)
{
    AUTO_FREE struct file_count *sorted = xcalloc(summary->files.len, sizeof(*sorted));
    size_t count = 0;

    FOR_EACH(used, &summary->files)
        if (used->file->pin && used->times[AS_PROGRAM])
            sorted[count++] = *used;
    qsort(sorted, count, sizeof(*sorted), compare_by_pin);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].file->pin == sorted[first].file->pin)
            end++;
        if (count > MAX_PINNED_IN_FULL)
            print_names(header, &sorted[first], end - first);
        else
            print_in_full(header, &sorted[first], end - first);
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
