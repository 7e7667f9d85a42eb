/* What the brief says about the diff. */
#include <stdlib.h>

#include "common/diag.h"
#include "verifier/report/brief.h"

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

static void add_authors(struct buf *text, const struct range *range, const struct range_file *file)
{
    author_list authors = authors_of(file, range);
    const char *lead = is_covered(file) ? "; written by " : "; in runs, written by ";

    for (size_t i = 0; i < authors.len && i < MAX_AUTHORS_NAMED; i++) {
        buf_add_str(text, i ? ", " : lead);
        add_quoted_path(text, authors.at[i]->program);
        if (authors.at[i]->script) {
            buf_add_str(text, " running ");
            add_quoted_path(text, authors.at[i]->script);
        }
    }
    if (authors.len > MAX_AUTHORS_NAMED)
        buf_format(text, " and %zu more", authors.len - MAX_AUTHORS_NAMED);
    free(authors.at);
}

static void add_file(struct brief *brief, const struct range *range, const struct range_file *file,
                     const struct requirements *requirements)
{
    struct item item = {LEVEL_NOTE, .file = file->path, .block = file->remaining};
    AUTO_BUF struct buf text = {0};

    add_path(&text, &(struct git_difference){file->path, file->base, file->head});
    if (is_covered(file)) {
        add_runs(&text, file);
        add_authors(&text, range, file);
        brief_add(brief, TOPIC_COVERED, item, &text);
        return;
    }
    buf_format(&text, " is not covered: %s", coverage_text(file->coverage));
    if (is_exempt(requirements, file->path))
        buf_add_str(&text, " (exempt)");
    else
        item.level = requirements->needs_coverage ? LEVEL_ERROR : LEVEL_WARNING;
    add_authors(&text, range, file);
    brief_add(brief, TOPIC_UNCOVERED, item, &text);
}

static void add_headline(struct brief *brief, const struct outcome *outcome)
{
    const struct proposal *proposal = outcome->proposal;
    const struct range *range = &proposal->range;
    AUTO_BUF struct buf text = {0};

    buf_format(&text, "%zu of %zu files covered", range->covered, range->files.len);
    if (proposal->exempt)
        buf_format(&text, ", %zu exempt", proposal->exempt);
    if (!outcome->logs)
        buf_add_str(&text, "; no logs are attached");
    brief->headline = brief_keep(brief, &text);
    buf_format(&text, "%zu log%s, for commit %.12s against %.12s. Signers: ", outcome->logs,
               plural(outcome->logs), range->head.hex, range->merge_base.hex);
    add_quote(&text, span_str(outcome->terms->signers.path));
    brief->context = brief_keep(brief, &text);
}

void brief_add_range(struct brief *brief, const struct outcome *outcome)
{
    AUTO_BUF struct buf text = {0};

    add_headline(brief, outcome);
    FOR_EACH(file, &outcome->proposal->range.files)
        add_file(brief, &outcome->proposal->range, file, &outcome->terms->requirements);
    FOR_EACH(flag, &outcome->proposal->flags) {
        add_path(&text, &flag->change);
        buf_format(&text, ": %s", flag->sensitivity->why);
        brief_add(brief, TOPIC_FLAGS, (struct item){LEVEL_WARNING, .file = flag->change.path},
                  &text);
    }
}
