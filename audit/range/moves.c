#include "audit/range/moves.h"

#include "audit/range/inquiry.h"
#include "common/cleanup.h"

#define MAX_FAILED_REPLAYS 8

/* The paths that the diff's files were moved from, directly or not, and those moves. */
struct trail {
    step_list moves;
    struct table failures; /* of replaying, for each source */
    bool leaves_diff;
};

static void add_moves_to(struct trail *trail, const struct range *range, struct range_file *file)
{
    FOR_EACH(step, &file->steps) {
        if (!step->provenance)
            continue;
        step->provenance->is_explained = false;
        if (range->runs.at[step->run].counts)
            VEC_PUSH(&trail->moves, step);
    }
}

static void follow_moves(struct trail *trail, const struct range *range)
{
    FOR_EACH(file, &range->files)
        add_moves_to(trail, range, file);
    for (size_t i = 0; i < trail->moves.len; i++) {
        struct span source = trail->moves.at[i]->change.move->source;

        if (table_get(&trail->failures, source))
            continue;
        table_set(&trail->failures, source, 0);
        if (!table_get(&range->numbers, source)) {
            trail->leaves_diff = true;
            add_moves_to(trail, range, range_find(range, source));
        }
    }
}

static void read_other_bases(struct range *range)
{
    struct repository *repository = range->repository;
    AUTO_BUF struct buf listing = {0};

    repository_check(
        repository,
        git_compare(&repository->git, &(struct git_id){0}, &range->merge_base, &listing),
        "list the merge base's files");
    struct span rest = buf_span(&listing);

    for (struct git_difference listed; git_next_difference(&rest, &listed);) {
        const size_t *number = table_get(&range->other_numbers, listed.path);

        if (number)
            range->others.at[*number].base = listed.after;
    }
}

static bool some_step_ends_in(const struct range_file *file, const struct version *version)
{
    FOR_EACH(step, &file->steps)
        if (versions_equal(&step->change.after, version) &&
            (!step->provenance || step->provenance->is_explained))
            return true;
    return false;
}

static bool explain(struct range *range, const struct move *move, struct provenance *provenance,
                    enum effort effort)
{
    const struct range_file *source = range_find(range, move->source);
    struct range_file then = {source->path, source->base, move->version, .steps = source->steps};

    provenance->steps.len = provenance->carried.len = 0;
    if (versions_equal(&then.base, &then.head))
        return true;
    if (effort == WITHOUT_REPLAY && !some_step_ends_in(source, &then.head))
        return false;
    then.carried = provenance->carried;
    inquire(range, &then, effort);
    provenance->carried = then.carried;
    FOR_EACH(step, &then.steps)
        if (step->used)
            VEC_PUSH(&provenance->steps, step);
    return is_covered(&then);
}

/* A source whose moves could not be replayed so often will not do better with the next. */
static bool may_replay(const struct trail *trail, struct span source)
{
    return *table_get(&trail->failures, source) < MAX_FAILED_REPLAYS;
}

/* Returns whether it explained any. */
static bool explain_more(struct trail *trail, struct range *range, enum effort effort)
{
    bool has_gained = false;

    FOR_EACH(step, &trail->moves) {
        const struct move *move = (*step)->change.move;
        struct provenance *provenance = (*step)->provenance;

        if (provenance->is_explained || (effort == WITH_REPLAY && !may_replay(trail, move->source)))
            continue;
        provenance->is_explained = explain(range, move, provenance, effort);
        has_gained |= provenance->is_explained;
        *table_add(&trail->failures, move->source, 0) +=
            effort == WITH_REPLAY && !provenance->is_explained;
    }
    return has_gained;
}

bool range_trace_moves(struct range *range)
{
    struct trail trail = {0};
    size_t round = 1;

    follow_moves(&trail, range);
    if (trail.leaves_diff)
        read_other_bases(range);
    while (round <= MAX_MOVE_ROUNDS && (explain_more(&trail, range, WITHOUT_REPLAY) ||
                                        explain_more(&trail, range, WITH_REPLAY)))
        round++;
    free(trail.moves.at);
    table_free(&trail.failures);
    return trail.moves.len > 0;
}
