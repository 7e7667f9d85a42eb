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

void range_free(struct range *range)
{
    FOR_EACH(file, &range->files) {
        free(file->steps.at);
        free(file->carried.at);
    }
    free(range->files.at);
    free(range->stored.at);
    free(range->runs.at);
    table_free(&range->numbers);
    arena_free(&range->memory);
}

void range_hear(struct range *range, const struct event *event)
{
    const size_t *number = event->change ? table_get(&range->numbers, event->change->path) : NULL;

    if (!number)
        return;
    struct range_file *file = &range->files.at[*number];
    struct change change = *event->change;

    change.path = file->path;
    change.branch = arena_span(&range->memory, change.branch);
    change.merges =
        arena_copy(&range->memory, change.merges, change.merge_count * sizeof(struct merge));
    VEC_PUSH(&file->steps, (struct step){.change = change, .run = range->runs.len});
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

const struct step *next_used_run(const struct range_file *file, const struct step *last)
{
    for (size_t i = last ? (size_t)(last - file->steps.at) : 0; i < file->steps.len; i++)
        if (file->steps.at[i].used && !(last && file->steps.at[i].run == last->run))
            return &file->steps.at[i];
    return NULL;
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
