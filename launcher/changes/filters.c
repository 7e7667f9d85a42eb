#include "launcher/changes/filters.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/changes/mirror.h"

/* With none of these, git converts only line ends, and only where there is a carriage return. */
#define ATTRIBUTES "filter", "ident", "working-tree-encoding"

/* The contents that git is to hash under one name, the latest first. */
struct conversion {
    const struct file *file;
    VEC(struct content *) contents;
};

struct conversions {
    VEC(struct conversion) list;
    struct table numbers;  /* by name */
    struct table filtered; /* the names that have one of the attributes */
};

static int find_filtered(struct jail *jail, const file_list *files, struct table *filtered)
{
    AUTO_BUF struct buf names = {0}, answer = {0};
    struct span name, attribute, value;

    FOR_EACH(file, files)
        buf_format(&names, "%s%c", (*file)->name, '\0');
    int result = git_run(&jail->git, WORDS("check-attr", "-z", "--stdin", ATTRIBUTES),
                         buf_span(&names), &answer);

    for (struct span rest = buf_span(&answer); span_take_until(&rest, '\0', &name) &&
                                               span_take_until(&rest, '\0', &attribute) &&
                                               span_take_until(&rest, '\0', &value);)
        if (!span_is(value, "unspecified") && !span_is(value, "unset"))
            table_set(filtered, name, 0);
    return result;
}

static void consider(struct conversions *conversions, const struct file *file,
                     struct content *content)
{
    struct span name = span_str(file->name);

    if (content->is_final)
        return;
    content->is_final = !content->has_carriage_return && !table_get(&conversions->filtered, name);
    if (content->is_final)
        return;
    size_t number = *table_add(&conversions->numbers, name, conversions->list.len);

    if (number == conversions->list.len)
        VEC_PUSH(&conversions->list, (struct conversion){.file = file});
    VEC_PUSH(&conversions->list.at[number].contents, content);
}

static void consider_steps(struct conversions *conversions, const struct file *file)
{
    for (struct file_step *step = file->last; step; step = step->previous) {
        consider(conversions, file, &step->after);
        consider(conversions, file, &step->before);
        if (step->source)
            consider(conversions, step->source, &step->moved);
    }
}

static struct content *next_unconverted(const struct conversion *conversion)
{
    FOR_EACH(content, &conversion->contents)
        if ((*content)->is_known && !(*content)->is_final)
            return *content;
    return NULL;
}

/* For the next content and all that equal it. An empty version makes them unknown. */
static void set_next(const struct conversion *conversion, const struct version *hashed)
{
    struct git_id plain = next_unconverted(conversion)->version.id;

    FOR_EACH(each, &conversion->contents) {
        struct content *content = *each;

        if (content->is_final || !git_ids_equal(&content->version.id, &plain))
            continue;
        content->version.id = hashed->id;
        content->is_known = content->is_final = hashed->mode;
    }
}

/* One version of each file. Returns whether there was any. */
static bool convert_round(struct observations *self, struct mirror *mirror,
                          const struct conversions *conversions, int *result)
{
    AUTO_SNAPSHOT struct snapshot hashed = {0};
    struct batch batch = {0};
    bool has_work = false;

    FOR_EACH(conversion, &conversions->list) {
        const struct content *content = next_unconverted(conversion);
        const struct file *file = conversion->file;
        AUTO_CLOSE int fd = content ? mirror_create(mirror, file->name) : -1;

        has_work |= content != NULL;
        if (fd >= 0 && !content_copy(&self->store, &content->version.id, fd))
            batch_add(&batch, file->name, &at_launch(self, file)->staged);
    }
    *result = snapshot_hash(&hashed, self->jail, &batch);
    FOR_EACH(conversion, &conversions->list)
        if (!*result && next_unconverted(conversion))
            set_next(conversion, &snapshot_find(&hashed, span_str(conversion->file->name))->now);
    return has_work && !*result;
}

static int convert(struct observations *self, const struct conversions *conversions)
{
    struct mirror mirror;
    int result = mirror_open(&mirror, self->jail->work_tree) ?: jail_show(self->jail, mirror.path);

    jail_use_copy(self->jail, mirror.path);
    for (int round = 0; !result && round < MAX_CONVERTED_VERSIONS; round++)
        if (!convert_round(self, &mirror, conversions, &result))
            break;
    jail_use_copy(self->jail, NULL);
    mirror_close(&mirror);
    return result;
}

static bool ignores_modes(struct jail *jail)
{
    AUTO_BUF struct buf answer = {0};

    return !git_ask(&jail->git, WORDS("config", "--type=bool", "core.fileMode"), &answer) &&
           span_is(buf_span(&answer), "false");
}

static void take_staged_mode(const struct observations *self, const struct snapshot *end,
                             const struct file *file, struct content *content)
{
    const struct version *first = &at_launch(self, file)->staged;
    const struct version *last = &snapshot_find(end, span_str(file->name))->staged;

    if (version_is_regular(&content->version))
        content->version.mode = version_is_regular(first)  ? first->mode
                                : version_is_regular(last) ? last->mode
                                                           : GIT_REGULAR;
}

static void take_staged_modes(const struct observations *self, const struct snapshot *end,
                              const struct file *file)
{
    for (struct file_step *step = file->first; step; step = step->next) {
        if (step->is_in_index)
            continue;
        take_staged_mode(self, end, file, &step->before);
        take_staged_mode(self, end, file, &step->after);
        if (step->source)
            take_staged_mode(self, end, step->source, &step->moved);
    }
}

void apply_filters(struct observations *self, const struct snapshot *end, const file_list *files)
{
    struct conversions conversions = {0};
    int result = find_filtered(self->jail, files, &conversions.filtered);

    FOR_EACH(file, files)
        if (!result)
            consider_steps(&conversions, *file);
    if (conversions.list.len)
        result = convert(self, &conversions);
    if (result)
        note("warning: some of the run's changes do not count as its own, as git could not apply "
             "its filters: %s",
             git_failure(&self->jail->git, result));
    if (ignores_modes(self->jail))
        FOR_EACH(file, files)
            take_staged_modes(self, end, *file);
    FOR_EACH(conversion, &conversions.list)
        free(conversion->contents.at);
    free(conversions.list.at);
    table_free(&conversions.numbers);
    table_free(&conversions.filtered);
}
