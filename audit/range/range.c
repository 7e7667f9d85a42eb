#include "audit/range/range.h"

#include <errno.h>
#include <stdlib.h>

#include "audit/lookalike.h"
#include "common/diag.h"

static void add_file(struct range *range, const struct git_difference *file)
{
    if (range->files.len == MAX_RANGE_FILES)
        die("the range changes more than %d files; check it in parts", MAX_RANGE_FILES);
    table_set(&range->numbers, file->path, range->files.len);
    VEC_PUSH(&range->files,
             (struct range_file){.path = file->path, .base = file->before, .head = file->after});
}

void range_open(struct range *range, struct repository *repository, const struct git_id *merge_base,
                const struct git_id *head)
{
    AUTO_BUF struct buf listing = {0};

    *range = (struct range){.repository = repository, .merge_base = *merge_base, .head = *head};
    repository_check(repository, git_compare(&repository->git, merge_base, head, &listing),
                     "compare the two commits");
    struct span rest = arena_span(&range->memory, buf_span(&listing));

    for (struct git_difference file; git_next_difference(&rest, &file);) {
        if (span_starts(file.path, SPAN_LITERAL(ATTACHED_LOGS)))
            VEC_PUSH(&range->stored, file);
        else
            add_file(range, &file);
    }
    if (rest.len)
        die("git lists a change that this version does not understand; run 'git fsck'");
}

static void file_free(struct range_file *file)
{
    FOR_EACH(step, &file->steps) {
        if (step->provenance) {
            free(step->provenance->steps.at);
            free(step->provenance->carried.at);
        }
    }
    free(file->steps.at);
    free(file->carried.at);
    free(file->basis.at);
}

void range_free(struct range *range)
{
    FOR_EACH(file, &range->files)
        file_free(file);
    FOR_EACH(file, &range->others)
        file_free(file);
    free(range->files.at);
    free(range->others.at);
    free(range->stored.at);
    free(range->runs.at);
    table_free(&range->numbers);
    table_free(&range->other_numbers);
    authors_free(&range->authors);
    arena_free(&range->memory);
}

struct range_file *range_find(const struct range *range, struct span path)
{
    const size_t *number = table_get(&range->numbers, path);

    if (number)
        return &range->files.at[*number];
    number = table_get(&range->other_numbers, path);
    return number ? &range->others.at[*number] : NULL;
}

static void add_other(struct range *range, struct span path)
{
    if (range_find(range, path))
        return;
    table_set(&range->other_numbers, path, range->others.len);
    VEC_PUSH(&range->others, (struct range_file){.path = arena_span(&range->memory, path)});
}

static bool is_worth_keeping(struct range *range, const struct change *change)
{
    return table_get(&range->numbers, change->path) ||
           (change->by_run && range->other_steps++ < MAX_OTHER_STEPS);
}

void range_add_event(struct range *range, const struct event *event)
{
    const struct change *change = event->change;

    if (!change || !is_worth_keeping(range, change))
        return;
    struct step step = {.authors = authors_keep(&range->authors, event), .run = range->runs.len};

    add_other(range, change->path);
    if (change->move) {
        add_other(range, change->move->source);
        step.provenance =
            arena_copy(&range->memory, &(struct provenance){0}, sizeof(struct provenance));
    }
    struct range_file *file = range_find(range, change->path);

    step.change = change_keep(change, file->path, &range->memory);
    VEC_PUSH(&file->steps, step);
}

void range_end_log(struct range *range, const char *name, const struct log_reader *log, bool counts)
{
    struct run run = {arena_copy(&range->memory, name, strlen(name)),
                      .counts = counts && log->seal};

    if (run.counts) {
        struct digest place = DIGEST(log->signer, field_span(log->header->workspace));

        run.place = arena_span(&range->memory, SPAN_OF(place));
        run.started = log->header->started;
        run.ended = run.started + log->seal->time;
    }
    VEC_PUSH(&range->runs, run);
}

const struct step *next_used_run(const struct range_file *file, size_t *position)
{
    const struct step *step = *position < file->basis.len ? file->basis.at[*position] : NULL;

    while (*position < file->basis.len && file->basis.at[*position]->run == step->run)
        ++*position;
    return step;
}

static void add_authors(author_list *list, struct table *listed, const struct step *step)
{
    for (const struct author **author = step->authors; *author; author++)
        if (*table_add(listed, span_at(author, sizeof(void *)), list->len) == list->len)
            VEC_PUSH(list, *author);
}

author_list authors_of(const struct range_file *file, const struct range *range)
{
    struct table listed = {0};
    author_list list = {0};

    FOR_EACH(step, &file->basis)
        add_authors(&list, &listed, *step);
    FOR_EACH(step, &file->steps)
        if (!is_covered(file) && range->runs.at[step->run].counts)
            add_authors(&list, &listed, step);
    table_free(&listed);
    return list;
}

bool is_added_log(const struct git_difference *stored)
{
    return !stored->before.mode && span_ends(stored->path, SPAN_LITERAL(LOG_SUFFIX));
}

bool log_open_blob(struct log_reader *log, struct repository *repository,
                   const struct version *version, struct buf *bytes)
{
    *log = (struct log_reader){.ended = true};
    if (!version_is_regular(version))
        return found(&log->finding, VERDICT_UNREADABLE, 0, "not a log: it is no regular file");
    int result = repository_read_blob(repository, &version->id, MAX_LOG_SIZE, bytes);

    if (result == -EFBIG)
        return explain_oversize(&log->finding);
    if (result)
        return found(&log->finding, VERDICT_UNREADABLE, 0, "cannot read it: %s",
                     git_failure(&repository->git, result));
    return log_open_stream(log, fmemopen(bytes->data, bytes->len, "rb"));
}

static const struct {
    const char *name, *text;
} coverages[] = {
    [NO_RUN] = {"no_run", "no verified run changed it"},
    [NOT_BY_RUN] = {"not_by_run", "it was edited during a run, but not by that run"},
    [EDITED_BEFORE] = {"edited_before", "it was edited before the first run that changed it"},
    [EDITED_BETWEEN] = {"edited_between", "it was edited between runs"},
    [EDITED_AFTER] = {"edited_after", "it was edited after the last run that changed it"},
    [EDITED] = {"edited", "replaying its runs gives other content: it was edited, or a conflict "
                          "was resolved, outside a run"},
    [CONTENT_MISSING] = {"content_missing",
                         "it was edited outside a run, or rebased without running 'enclos attach' "
                         "again"},
    [NOT_REPLAYED] = {"not_replayed",
                      "its runs cannot be replayed: it is too large, has too long a history, or "
                      "this clone was made with --filter"},
    [COVERED] = {"covered", "runs lead from the base to this content"},
    [COVERED_BY_REPLAY] = {"replayed", "replaying its runs on the base gives this content"},
};

const char *coverage_name(enum coverage coverage)
{
    return coverages[coverage].name;
}

const char *coverage_text(enum coverage coverage)
{
    return coverages[coverage].text;
}

const char *difference_name(const struct version *before, const struct version *after)
{
    return !before->mode ? "added" : !after->mode ? "deleted" : "changed";
}
