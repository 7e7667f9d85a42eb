#include "launcher/attach/choose.h"

#include <fcntl.h>

#include "audit/range/cover.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"

struct choice {
    struct attachment *attachment;
    const struct base *base;
    struct range *range;
    /* Of each run; NULL if it is in the range already. */
    const struct candidate **sources;
    struct table others;   /* branches that are not merged into this one */
    struct table attached; /* the ids of the runs in the range */
};

void attachment_list_names(struct attachment *attachment)
{
    AUTO_BUF struct buf listing = {0};

    repository_check(attachment->repository,
                     git_ask(&attachment->repository->git,
                             WORDS("ls-tree", "-r", "-z", "--name-only", attachment->head.hex, "--",
                                   ATTACHED_LOGS),
                             &listing),
                     "list the attached logs");
    for (struct span rest = buf_span(&listing), name; span_take_until(&rest, '\0', &name);)
        table_set(&attachment->names, name, false);
}

bool attachment_has_run(const struct attachment *attachment, const char *id)
{
    AUTO_FREE char *path = xformat(ATTACHED_LOGS "%s" LOG_SUFFIX, id);

    return table_get(&attachment->names, span_str(path)) != NULL;
}

static void add(struct attachment *attachment, struct addition addition)
{
    const size_t *is_added = table_get(&attachment->names, span_str(addition.path));

    if (is_added && *is_added)
        return;
    table_set(&attachment->names, span_str(addition.path), true);
    VEC_PUSH(&attachment->additions, addition);
}

static void read_run(struct choice *choice, struct log_reader *log, const char *name,
                     const struct candidate *source, bool counts)
{
    for (const struct event *event; (event = log_next(log));)
        range_hear(choice->range, event);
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

static bool file_holds(const char *path, const struct buf *bytes)
{
    AUTO_BUF struct buf content = {0};

    return !read_file(AT_FDCWD, path, bytes->len, &content) &&
           span_equal(buf_span(&content), buf_span(bytes));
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
    if (named && !file_holds(named->path, &bytes)) {
        add(choice->attachment, (struct addition){path, named->path, .replaces = true});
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

/* "origin/main" is "main". */
static bool is_base(const struct choice *choice, const char *branch)
{
    const char *name = choice->base->name, *slash = strchr(name, '/');

    return strcmp(name, branch) == 0 || (slash && strcmp(slash + 1, branch) == 0);
}

/* Of a step that has a source. */
static struct span branch_of(const struct choice *choice, const struct step *step)
{
    return step->change.branch.len ? step->change.branch
                                   : span_str(choice->sources[step->run]->branch);
}

/*
 * For a file that is not covered, a run that was meant for this branch still explains a part. One
 * from before the branch had its name counts unless its work was committed, and so went elsewhere.
 */
static bool was_meant_for_branch(const struct choice *choice, const struct step *step)
{
    const struct candidate *source = choice->sources[step->run];
    struct attachment *attachment = choice->attachment;

    if (!source || !step->change.by_run || attachment_has_run(attachment, source->id))
        return false;
    if (step->change.branch.len)
        return span_is(step->change.branch, attachment->branch);
    if (*source->branch && strcmp(source->branch, attachment->branch) == 0)
        return true;
    return git_ids_equal(&source->head, &choice->base->merge_base) &&
           is_base(choice, source->branch) &&
           !repository_has(attachment->repository, &step->change.after.id);
}

static bool is_of_this_branch(const struct choice *choice, const struct step *step)
{
    const struct candidate *source = choice->sources[step->run];

    return !source || source->is_named ||
           span_is(branch_of(choice, step), choice->attachment->branch);
}

/* Whether it was for a branch that is still there, and is no part of this one. */
static bool went_elsewhere(const struct choice *choice, const struct step *step)
{
    struct span branch = branch_of(choice, step);
    AUTO_FREE char *name = xmemdup(branch.data, branch.len);

    return table_get(&choice->others, branch) && !is_base(choice, name);
}

static void list_other_branches(struct choice *choice)
{
    struct attachment *attachment = choice->attachment;
    AUTO_BUF struct buf listing = {0};

    repository_check(attachment->repository,
                     git_ask(&attachment->repository->git,
                             WORDS("for-each-ref", "--format=%(refname:lstrip=2)", "--no-merged",
                                   attachment->head.hex, "refs/heads"),
                             &listing),
                     "list the branches");
    for (struct span rest = buf_span(&listing), name; span_take_until(&rest, '\n', &name);)
        table_set(&choice->others, name, 0);
}

static bool does_the_same(const struct step *a, const struct step *b)
{
    return a->run != b->run && b->used && versions_equal(&a->change.start, &b->change.start) &&
           versions_equal(&a->change.after, &b->change.after);
}

/* Unrelated work can make the same small change, and its log must not be published for that. */
static bool is_needed(const struct choice *choice, const struct range_file *file,
                      const struct step *step, const bool *useful, bool even_with_twin)
{
    bool is_own = is_of_this_branch(choice, step);

    if (!step->used)
        return !is_covered(file) && was_meant_for_branch(choice, step);
    if (!is_own && !step->change.after.mode && went_elsewhere(choice, step))
        return false;
    FOR_EACH(twin, &file->steps)
        if (does_the_same(step, twin) &&
            (!even_with_twin || useful[twin->run] || is_of_this_branch(choice, twin) > is_own ||
             (is_of_this_branch(choice, twin) == is_own && twin->run > step->run)))
            return false;
    return true;
}

static void keep_useful_runs(struct choice *choice)
{
    struct range *range = choice->range;
    AUTO_FREE bool *useful = xcalloc(range->runs.len, sizeof(bool));

    for (size_t i = 0; i < range->runs.len; i++)
        useful[i] = !choice->sources[i] || choice->sources[i]->is_named;
    for (int even_with_twin = false; even_with_twin <= true; even_with_twin++)
        FOR_EACH(file, &range->files)
            FOR_EACH(step, &file->steps)
                useful[step->run] =
                    useful[step->run] || is_needed(choice, file, step, useful, even_with_twin);
    for (size_t i = 0; i < range->runs.len; i++)
        range->runs.at[i].counts &= useful[i];
}

/* What the head has may be redacted, and then the original must stay at home. */
static const char *source_of(struct attachment *attachment, const struct candidate *candidate,
                             const char *path)
{
    struct repository *repository = attachment->repository;
    AUTO_BUF struct buf bytes = {0};

    if (candidate->is_named ||
        !repository_read_file(repository, &attachment->head, path, MAX_LOG_SIZE, &bytes) ||
        file_holds(candidate->path, &bytes))
        return candidate->path;
    repository_write_scratch(repository, path_name(path), buf_span(&bytes));
    return path_join(repository->scratch, path_name(path));
}

/* A review reads only the logs that a request adds, so one that the base has needs a new name. */
static void add_log(struct attachment *attachment, const struct candidate *candidate)
{
    if (table_get(&attachment->added_runs, span_str(candidate->id)))
        return;
    table_set(&attachment->added_runs, span_str(candidate->id), 0);
    char *path = xformat(ATTACHED_LOGS "%s" LOG_SUFFIX, candidate->id);
    const char *source = attachment_has_run(attachment, candidate->id)
                             ? source_of(attachment, candidate, path)
                             : candidate->path;

    for (unsigned copy = 2; table_get(&attachment->names, span_str(path)); copy++) {
        free(path);
        path = xformat(ATTACHED_LOGS "%s.%u" LOG_SUFFIX, candidate->id, copy);
    }
    add(attachment, (struct addition){.path = path, .source = source});
}

static void add_carried(struct attachment *attachment, const struct range_file *file)
{
    FOR_EACH(carried, &file->carried) {
        AUTO_FREE char *path = xformat(CARRIED_CONTENT "%s", carried->id.hex);

        if (!table_get(&attachment->names, span_str(path)))
            add(attachment, (struct addition){xstrdup(path), .content = carried->content,
                                              .version_of = file->path, .unseen = carried->unseen});
    }
}

void attachment_choose(struct attachment *attachment, const struct base *base, struct range *range)
{
    range_open(range, attachment->repository, &base->merge_base, &attachment->head);
    AUTO_FREE const struct candidate **sources =
        xcalloc(range->stored.len + attachment->candidates.len, sizeof(struct candidate *));
    struct choice choice = {attachment, base, range, .sources = sources};

    read_runs(&choice);
    list_other_branches(&choice);
    range->collects_content = true;
    range_cover(range);
    keep_useful_runs(&choice);
    range_cover_again(range);
    for (size_t i = 0; i < range->runs.len; i++)
        if (sources[i] && range->runs.at[i].counts)
            add_log(attachment, sources[i]);
    FOR_EACH(file, &range->files)
        add_carried(attachment, file);
    if (attachment->additions.len && !table_get(&attachment->names, SPAN_LITERAL(LOG_ATTRIBUTES)))
        add(attachment,
            (struct addition){LOG_ATTRIBUTES, .content = SPAN_LITERAL(LOG_ATTRIBUTES_TEXT)});
    table_free(&choice.attached);
    table_free(&choice.others);
}
