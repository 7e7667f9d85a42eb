#include "launcher/attach/choose.h"

#include "audit/range/cover.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/attach/useful.h"

struct choice {
    struct attachment *attachment;
    struct range *range;
    /* Of each run; NULL if it is in the range already. */
    const struct candidate **sources;
    struct table attached; /* the ids of the runs in the range */
};

static void read_run(struct choice *choice, struct log_reader *log, const char *name,
                     const struct candidate *source, bool counts)
{
    for (const struct event *event; (event = log_next(log));)
        range_add_event(choice->range, event);
    choice->sources[choice->range->runs.len] = source;
    range_end_log(choice->range, name, log, counts);
}

static const struct candidate *named_as(const struct attachment *attachment, const char *id)
{
    FOR_EACH(candidate, &attachment->candidates)
        if (candidate->is_named && strcmp(candidate->id, id) == 0)
            return candidate;
    return NULL;
}

/* A log that the user names takes the place of the same run's: it may be a redacted copy. */
static void read_attached(struct choice *choice, const struct git_difference *stored)
{
    char *path = xmemdup(stored->path.data, stored->path.len);
    AUTO_BUF struct buf bytes = {0};
    struct log_reader log;
    bool opens = log_open_blob(&log, choice->attachment->repository, &stored->after, &bytes);
    AUTO_FREE char *id = opens ? run_file_name(log.header) : xstrdup("");
    const struct candidate *named = named_as(choice->attachment, id);

    table_set(&choice->attached, span_str(id), 0);
    if (named && !candidate_holds(named, &bytes)) {
        attachment_add(choice->attachment, (struct addition){path, named->path, .replaces = true});
        log_close(&log);
        opens = log_open(&log, named->path);
    }
    read_run(choice, &log, path, NULL, opens);
    if (!log.seal)
        note("warning: %s is %s, and will fail the review; remove it with 'git rm'", path,
             verdict_name(log.finding.verdict));
    log_close(&log);
}

static void read_runs(struct choice *choice)
{
    FOR_EACH(stored, &choice->range->stored)
        if (is_added_log(stored))
            read_attached(choice, stored);
    FOR_EACH(candidate, &choice->attachment->candidates) {
        if (table_get(&choice->attached, span_str(candidate->id)))
            continue;
        struct log_reader log;
        bool opens = log_open(&log, candidate->path);

        read_run(choice, &log, candidate->path, candidate, opens);
        log_close(&log);
    }
}

void attachment_choose(struct attachment *attachment, const struct base *base, struct range *range)
{
    range_open(range, attachment->repository, &base->merge_base, &attachment->head);
    AUTO_FREE const struct candidate **sources =
        xcalloc(range->stored.len + attachment->candidates.len, sizeof(struct candidate *));
    struct choice choice = {attachment, range, .sources = sources};

    read_runs(&choice);
    range->collects_content = true;
    range_cover(range);
    keep_useful_runs(attachment, base, sources, range);
    range_cover_again(range);
    for (size_t i = 0; i < range->runs.len; i++)
        if (sources[i] && range->runs.at[i].counts)
            attachment_add_log(attachment, sources[i]);
    FOR_EACH(file, &range->files)
        attachment_add_carried(attachment, file);
    attachment_add_attributes(attachment);
    table_free(&choice.attached);
}
