#include "audit/range/cover.h"

#include <stdlib.h>

#include "audit/range/inquiry.h"
#include "audit/range/moves.h"
#include "audit/range/rename.h"

static int compare_by_run(const void *a, const void *b)
{
    const struct step *left = *(struct step *const *)a, *right = *(struct step *const *)b;

    if (left->run != right->run)
        return left->run < right->run ? -1 : 1;
    return left->visit < right->visit ? -1 : 1;
}

/* Visits are numbered, which keeps the steps of one run in the order in which they were found. */
static void add_to_basis(struct range *range, struct range_file *file, struct step *step,
                         size_t last_old_visit)
{
    if (step->visit > last_old_visit)
        return;
    step->visit = ++range->visits;
    VEC_PUSH(&file->basis, step);
}

static void gather_basis(struct range *range, struct range_file *file)
{
    size_t last_old_visit = range->visits;

    file->basis.len = 0;
    FOR_EACH(step, &file->steps)
        if (step->used)
            add_to_basis(range, file, step, last_old_visit);
    for (size_t i = 0; i < file->basis.len; i++) {
        const struct provenance *provenance = file->basis.at[i]->provenance;

        if (!provenance)
            continue;
        FOR_EACH(step, &provenance->steps)
            add_to_basis(range, file, *step, last_old_visit);
        FOR_EACH(carried, &provenance->carried)
            if (is_covered(file))
                VEC_PUSH(&file->carried, *carried);
    }
    if (file->basis.len)
        qsort(file->basis.at, file->basis.len, sizeof(struct step *), compare_by_run);
}

static void cover_file(struct range *range, struct range_file *file)
{
    range->covered -= is_covered(file);
    inquire(range, file, WITH_DIFF);
    gather_basis(range, file);
    range->covered += is_covered(file);
}

static void set_replayed(struct range *range, struct range_file *file)
{
    range->covered += !is_covered(file);
    file->coverage = COVERED_BY_REPLAY;
    file->remaining.len = 0;
    gather_basis(range, file);
}

/* Whether a run that counts took the file away. Only such steps are then marked as used. */
static bool use_removal(const struct range *range, struct range_file *file)
{
    bool has_any = false;

    FOR_EACH(step, &file->steps)
        has_any |= step->used =
            range->runs.at[step->run].counts && step->change.by_run && !step->change.after.mode;
    return has_any;
}

static void cover_renames(struct range *range)
{
    FOR_EACH(file, &range->files) {
        struct range_file *source = is_covered(file) ? NULL : replay_rename(range, file);

        if (source)
            set_replayed(range, file);
        if (source && !is_covered(source) && use_removal(range, source))
            set_replayed(range, source);
    }
}

void range_cover(struct range *range)
{
    range_trace_moves(range);
    FOR_EACH(file, &range->files)
        cover_file(range, file);
    cover_renames(range);
}

void range_cover_again(struct range *range)
{
    bool has_moves = range_trace_moves(range);

    FOR_EACH(file, &range->files) {
        bool is_stale = has_moves;

        FOR_EACH(step, &file->steps)
            is_stale |= !range->runs.at[step->run].counts;
        if (is_stale)
            cover_file(range, file);
    }
    cover_renames(range);
}
