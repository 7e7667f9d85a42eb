/* The facts about the diff. */
#include "verifier/model/build.h"

#define MAX_RUNS_NAMED 5
#define MAX_AUTHORS_NAMED 5

static void add_path(struct buf *text, const struct git_difference *change)
{
    buf_add_str(text, "File ");
    add_quote(text, change->path);
    buf_format(text, " (%s)", difference_name(&change->before, &change->after));
}

static void add_runs(struct buf *text, const struct range_file *file)
{
    size_t named = 0, position = 0;

    for (const struct step *step; (step = next_used_run(file, &position)); named++) {
        if (named < MAX_RUNS_NAMED)
            buf_format(text, "%s%zu", named ? ", " : ": run ", step->run + 1);
        else if (named == MAX_RUNS_NAMED)
            buf_add_str(text, " and more");
    }
    if (file->coverage == COVERED_BY_REPLAY)
        buf_add_str(text, ", replayed on the base");
}

static void add_quoted_path(struct buf *text, const struct log_file *file)
{
    AUTO_BUF struct buf path = {0};

    add_file_path(&path, file);
    add_quote(text, buf_span(&path));
}

void add_writer_key(struct buf *out, const struct author *author)
{
    const struct log_file *script = author->script ?: &(struct log_file){0};
    struct digest hash = DIGEST(SPAN_OF(author->program->sha256), author->program->path,
                                SPAN_OF(script->sha256), script->path);

    buf_format(out, "%.12s", digest_hex(&hash).text);
}

/* Returns the keys of those that it names. */
static struct span add_authors(struct model *model, struct buf *text, const struct range_file *file)
{
    const struct range *range = &model->proposal->range;
    AUTO_BUF struct buf keys = {0};
    author_list authors = authors_of(file, range);
    const char *lead = is_covered(file) ? "; written by " : "; in runs, written by ";

    for (size_t i = 0; i < authors.len && i < MAX_AUTHORS_NAMED; i++) {
        buf_add_str(text, i ? ", " : lead);
        add_quoted_path(text, authors.at[i]->program);
        buf_add_str(&keys, i ? " " : "");
        add_writer_key(&keys, authors.at[i]);
        if (authors.at[i]->script) {
            buf_add_str(text, " running ");
            add_quoted_path(text, authors.at[i]->script);
        }
    }
    if (authors.len > MAX_AUTHORS_NAMED)
        buf_format(text, " and %zu more", authors.len - MAX_AUTHORS_NAMED);
    free(authors.at);
    return arena_span(&model->memory, buf_span(&keys));
}

static void add_file(struct model *model, const struct range_file *file,
                     const struct requirements *requirements)
{
    struct item item = {LEVEL_NOTE, .file = file->path, .block = file->remaining};
    AUTO_BUF struct buf text = {0};

    add_path(&text, &(struct git_difference){file->path, file->base, file->head});
    if (is_covered(file)) {
        add_runs(&text, file);
        item.writers = add_authors(model, &text, file);
        add_item(model, TOPIC_COVERED, item, &text);
        return;
    }
    buf_format(&text, " is not covered: %s", coverage_text(file->coverage));
    if (is_exempt(requirements, file->path))
        buf_add_str(&text, " (exempt)");
    else
        item.level = requirements->needs_coverage ? LEVEL_ERROR : LEVEL_WARNING;
    item.writers = add_authors(model, &text, file);
    add_item(model, TOPIC_UNCOVERED, item, &text);
}

static void add_headline(struct model *model)
{
    const struct proposal *proposal = model->proposal;
    const struct range *range = &proposal->range;
    AUTO_BUF struct buf text = {0};

    buf_format(&text, "%zu of %zu files covered", range->covered, range->files.len);
    if (proposal->exempt)
        buf_format(&text, ", %zu exempt", proposal->exempt);
    if (!model->logs)
        buf_add_str(&text, "; no logs are attached");
    add_checks(model, &text);
    add_omissions(model, &text);
    model->headline = keep_text(model, &text);
    buf_format(&text, "%zu log%s, for commit %.12s against %.12s. Signers: ", model->logs,
               plural(model->logs), range->head.hex, range->merge_base.hex);
    add_quote(&text, span_str(model->terms->signers.path));
    model->context = keep_text(model, &text);
}

static json_t *runs_value(const struct range *range, const struct range_file *file)
{
    json_t *logs = json_array();
    size_t position = 0;

    for (const struct step *step; (step = next_used_run(file, &position));)
        append(logs, text_value(span_str(range->runs.at[step->run].name)));
    return logs;
}

static json_t *authors_value(const struct range *range, const struct range_file *file)
{
    author_list authors = authors_of(file, range);
    json_t *list = json_array();

    FOR_EACH(author, &authors)
        append(list, author_value(*author));
    free(authors.at);
    return list;
}

static json_t *file_value(const struct model *model, size_t index)
{
    const struct range *range = &model->proposal->range;
    const struct range_file *file = &range->files.at[index];
    json_t *object = json_object();

    put(object, "path", text_value(file->path));
    put(object, "covered", json_boolean(is_covered(file)));
    put(object, "exempt", json_boolean(is_exempt(&model->terms->requirements, file->path)));
    put(object, "status", json_string(coverage_name(file->coverage)));
    put(object, "reason", json_string(coverage_text(file->coverage)));
    put_versions(object, &file->base, &file->head);
    put(object, "logs", runs_value(range, file));
    put(object, "written_by", authors_value(range, file));
    if (file->remaining.len)
        put(object, "diff", text_value(file->remaining));
    return object;
}

static json_t *flag_value(const struct model *model, size_t index)
{
    const struct flag *flag = &model->proposal->flags.at[index];

    return json_pack("{s:o, s:s, s:s, s:s}", "path", text_value(flag->change.path), "change",
                     difference_name(&flag->change.before, &flag->change.after), "kind",
                     flag->sensitivity->name, "reason", flag->sensitivity->why);
}

void add_range(struct model *model)
{
    const struct proposal *proposal = model->proposal;
    const struct range *range = &proposal->range;
    json_t *data = put(model->data, "range", json_object());
    AUTO_BUF struct buf text = {0};

    put(data, "base", json_string(proposal->names.base_tip.hex));
    put(data, "merge_base", json_string(range->merge_base.hex));
    put(data, "head", json_string(range->head.hex));
    put(data, "trust", json_string(proposal->trust.hex));
    put(data, "files", number_value(range->files.len));
    put(data, "covered", number_value(range->covered));
    put(data, "exempt", number_value(proposal->exempt));
    add_headline(model);
    VEC_PUSH(&model->lists, (struct data_list){"files", range->files.len, file_value});
    FOR_EACH(file, &range->files)
        add_file(model, file, &model->terms->requirements);
    VEC_PUSH(&model->lists, (struct data_list){"flagged", proposal->flags.len, flag_value});
    FOR_EACH(flag, &proposal->flags) {
        add_path(&text, &flag->change);
        buf_format(&text, ": %s", flag->sensitivity->why);
        add_item(model, TOPIC_FLAGS, (struct item){LEVEL_WARNING, .file = flag->change.path},
                 &text);
    }
}
