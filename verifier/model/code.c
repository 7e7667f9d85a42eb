/* The code that ran: pinned programs grouped by pin, then the files that are in no pin. */
#include "common/path.h"
#include "verifier/model/build.h"

/* With more pinned programs than this, only names are shown: the pin's root covers the hashes. */
#define MAX_PINNED_IN_FULL ((size_t)5)

static void put_lists(json_t *run, const struct summary *summary)
{
    static const char *const keys[ROLE_COUNT] = {"programs", "libraries", "scripts"};
    json_t *pins = put(run, "pins", json_array());

    FOR_EACH(pin, &summary->pins)
        put_pin(append(pins, json_object()), *pin);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        json_t *files = put(run, keys[role], json_array());

        FOR_EACH(used, &summary->files) {
            if (!used->times[role])
                continue;
            json_t *object = append(files, json_object());

            put_file(object, used->file, role);
            if (role != AS_LIBRARY)
                put(object, "count", number_value(used->times[role]));
        }
    }
}

static void add_file(struct log_builder *self, const struct file_count *used, enum role role)
{
    add_file_path(add_line(self, PART_CODE, "  %6" PRIu64 "  %.12s  ", used->times[role],
                           digest_hex(&used->file->sha256).text),
                  used->file);
}

static void add_name(struct log_builder *self, const struct file_count *used)
{
    AUTO_FREE char *path = xmemdup(used->file->path.data, used->file->path.len);
    struct buf *item = add_to_list(self, PART_CODE, NULL, ',');

    buf_add_str(item, path_name(path));
    if (used->times[AS_PROGRAM] > 1)
        buf_format(item, " (%" PRIu64 ")", used->times[AS_PROGRAM]);
}

static void add_pin(struct log_builder *self, const struct log_pin *pin, bool in_full)
{
    struct buf *line = add_line(self, PART_CODE, "  from ");

    buf_add(line, pin->path);
    if (is_own_pin(self->header, pin))
        buf_add_str(line, ", only Enclos itself");
    else if (pin->number >= self->header->n_pins)
        buf_add_str(line, " as pinned again during the run");
    buf_format(line, in_full ? ", sha256:%s" : ", sha256:%.12s: ", digest_hex(&pin->root).text);
}

static int compare_by_pin(const void *a, const void *b)
{
    const struct log_file *left = ((const struct file_count *)a)->file;
    const struct log_file *right = ((const struct file_count *)b)->file;

    if (left->pin != right->pin)
        return left->pin->number < right->pin->number ? -1 : 1;
    return span_compare(left->path, right->path);
}

static void add_pinned_programs(struct log_builder *self, const struct summary *summary)
{
    AUTO_FREE struct file_count *sorted = xcalloc(summary->files.len, sizeof(*sorted));
    size_t count = 0;

    FOR_EACH(used, &summary->files)
        if (used->file->pin && used->times[AS_PROGRAM])
            sorted[count++] = *used;
    qsort(sorted, count, sizeof(*sorted), compare_by_pin);
    for (size_t i = 0; i < count; i++) {
        if (!i || sorted[i].file->pin != sorted[i - 1].file->pin)
            add_pin(self, sorted[i].file->pin, count <= MAX_PINNED_IN_FULL);
        if (count <= MAX_PINNED_IN_FULL)
            add_file(self, &sorted[i], AS_PROGRAM);
        else
            add_name(self, &sorted[i]);
    }
}

static void add_unpinned(struct log_builder *self, enum role role, const char *title)
{
    size_t shown = 0;

    if (self->summary->unpinned[role])
        add_line(self, PART_CODE, "  %s", title);
    FOR_EACH(used, &self->summary->files)
        if (!used->file->pin && used->times[role] && shown++ < MAX_DETAILS)
            add_file(self, used, role);
    if (shown > MAX_DETAILS)
        add_line(self, PART_CODE, "  and %zu more; --format json lists them all",
                 shown - MAX_DETAILS);
}

static void add_others(struct log_builder *self, enum role role, const char *name,
                       const char *title)
{
    size_t all = self->summary->different[role];

    if (all)
        add_line(self, PART_CODE, "%s: %zu different, %zu of them pinned", name, all,
                 all - self->summary->unpinned[role]);
    add_unpinned(self, role, title);
}

void add_code(struct log_builder *self)
{
    static const char built[] = "built: from writable places";
    const struct summary *summary = self->summary;

    if (self->model->with_lists)
        put_lists(self->run, summary);
    add_line(self, PART_CODE, "Programs: %" PRIu64 " started, %zu different", summary->execs,
             summary->different[AS_PROGRAM]);
    add_pinned_programs(self, summary);
    add_unpinned(self, AS_PROGRAM, built);
    add_others(self, AS_LIBRARY, "Libraries", built);
    add_others(self, AS_SCRIPT, "Scripts", "from the workspace, or otherwise not pinned");
}
