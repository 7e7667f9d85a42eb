#include "audit/range/rename.h"

#include <stdlib.h>

#include "audit/range/inquiry.h"

/* The two names' steps as those of one file. Each is a copy, in the order of `originals`. */
struct joined {
    struct range_file file;
    step_list originals;
};

static void join(struct joined *joined, struct step *step)
{
    VEC_PUSH(&joined->file.steps, *step);
    VEC_PUSH(&joined->originals, step);
}

static struct joined join_names(struct range_file *source, struct range_file *file,
                                const struct step *move)
{
    struct joined joined = {.file = {source->path, source->base, .head = file->head}};

    FOR_EACH(step, &source->steps)
        if (step->change.after.mode)
            join(&joined, step);
    FOR_EACH(step, &file->steps) {
        join(&joined, step);
        if (step != move)
            continue;
        struct step *copy = &joined.file.steps.at[joined.file.steps.len - 1];

        copy->change.before = copy->change.start = move->change.move->version;
        copy->provenance = NULL;
    }
    return joined;
}

static void adopt(struct range_file *file, struct step *move, const struct joined *joined)
{
    struct provenance *provenance = move->provenance;

    provenance->steps.len = provenance->carried.len = file->carried.len = 0;
    FOR_EACH(step, &file->steps)
        step->used = step == move;
    for (size_t i = 0; i < joined->originals.len; i++)
        if (joined->file.steps.at[i].used)
            VEC_PUSH(&provenance->steps, joined->originals.at[i]);
    FOR_EACH(carried, &joined->file.carried)
        VEC_PUSH(&provenance->carried, *carried);
}

static struct step *last_unexplained_move(const struct range *range, const struct range_file *file)
{
    struct step *last = NULL;

    FOR_EACH(step, &file->steps)
        if (step->provenance && !step->provenance->is_explained && step->change.by_run &&
            range->runs.at[step->run].counts && versions_equal(&step->change.start, &file->base))
            last = step;
    return last;
}

struct range_file *replay_rename(struct range *range, struct range_file *file)
{
    struct step *move = last_unexplained_move(range, file);
    struct range_file *source = move ? range_find(range, move->change.move->source) : NULL;

    if (!source || source == file || source->head.mode || !version_is_regular(&source->base) ||
        !version_is_regular(&file->head))
        return NULL;
    struct joined joined = join_names(source, file, move);

    joined.file.coverage = COVERED;
    if (!versions_equal(&source->base, &file->head))
        inquire(range, &joined.file, WITH_REPLAY);
    if (is_covered(&joined.file))
        adopt(file, move, &joined);
    free(joined.file.steps.at);
    free(joined.file.carried.at);
    free(joined.originals.at);
    return is_covered(&joined.file) ? source : NULL;
}
