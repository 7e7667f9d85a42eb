#include "launcher/attach/useful.h"

#include "audit/range/cover.h"
#include "common/cleanup.h"

struct choice {
    const struct attachment *attachment;
    const struct base *base;
    const struct candidate *const *sources;
    struct table others; /* branches that are not merged into this one */
};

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
    const struct attachment *attachment = choice->attachment;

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
    const struct attachment *attachment = choice->attachment;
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

/* Of two runs that did the same: the one of this branch, or else the later one. */
static bool outranks(const struct choice *choice, const struct step *twin, const struct step *step)
{
    bool is_own = is_of_this_branch(choice, twin);

    return is_own == is_of_this_branch(choice, step) ? twin->run > step->run : is_own;
}

/* Unrelated work can make the same small change, and its log must not be published for that. */
static bool is_needed(const struct choice *choice, const struct range_file *file,
                      const struct step *step, const bool *useful, bool even_with_twin)
{
    if (!step->used)
        return !is_covered(file) && was_meant_for_branch(choice, step);
    if (!is_of_this_branch(choice, step) && !step->change.after.mode &&
        went_elsewhere(choice, step))
        return false;
    FOR_EACH(twin, &file->steps)
        if (does_the_same(step, twin) &&
            (!even_with_twin || useful[twin->run] || outranks(choice, twin, step)))
            return false;
    return true;
}

void keep_useful_runs(const struct attachment *attachment, const struct base *base,
                      const struct candidate *const *sources, struct range *range)
{
    struct choice choice = {attachment, base, .sources = sources};
    AUTO_FREE bool *useful = xcalloc(range->runs.len, sizeof(bool));

    list_other_branches(&choice);
    for (size_t i = 0; i < range->runs.len; i++)
        useful[i] = !sources[i] || sources[i]->is_named;
    /* First the changes that only one run made, so that those runs then stand in for twins. */
    for (int even_with_twin = false; even_with_twin <= true; even_with_twin++)
        FOR_EACH(file, &range->files)
            FOR_EACH(step, &file->steps)
                useful[step->run] =
                    useful[step->run] || is_needed(&choice, file, step, useful, even_with_twin);
    /* What a move rests on is not marked in the file itself. */
    FOR_EACH(file, &range->files)
        FOR_EACH(step, &file->basis)
            useful[(*step)->run] |= !(*step)->used || !span_equal((*step)->change.path, file->path);
    for (size_t i = 0; i < range->runs.len; i++)
        range->runs.at[i].counts &= useful[i];
    table_free(&choice.others);
}
