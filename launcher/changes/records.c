#include "launcher/changes/records.h"

#include "audit/range/range.h"
#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/changes/filters.h"

struct recording {
    struct observations *observations;
    const struct snapshot *end;
    const char *workspace, *branch;
    const struct change_sink *sink;
    struct table recorded; /* the names of the workspace's files that have had their records */
};

/* A path in a submodule means nothing to the verifier. */
static bool is_valid(const struct file_step *step)
{
    return step->before.is_final && step->after.is_final &&
           (!step->source || (step->moved.is_final && step->source->tree->kind != TREE_SUBMODULE));
}

/* With an edit among its markers, a conflict is just someone's text. */
static const struct conflict *untouched_conflict(const struct file_step *step)
{
    return step->conflict && versions_equal(&step->conflict->marked, &step->before.version)
               ? step->conflict
               : NULL;
}

static bool counts(const struct file_step *step)
{
    if (!is_valid(step))
        return false;
    return untouched_conflict(step) ||
           (!step->needs_conflict && !versions_equal(&step->before.version, &step->after.version));
}

static const char *branch_label(const struct recording *self, const struct file *file,
                                const struct file_step *step)
{
    if (file->tree->kind != TREE_WORKSPACE)
        return step->branch ?: "HEAD";
    return step->branch && !(self->branch && strcmp(step->branch, self->branch) == 0) ? step->branch
                                                                                      : "";
}

static void record_step(const struct recording *self, const struct file *file,
                        const struct file_step *step)
{
    const struct conflict *conflict = untouched_conflict(step);
    struct move move = {span_str(step->source ? step->source->name : ""), step->moved.version};
    struct change change = {
        .path = span_str(file->name),
        .branch = span_str(branch_label(self, file, step)),
        .before = step->before.version,
        .after = step->after.version,
        .start = conflict ? conflict->ours : step->before.version,
        .merges = conflict ? &conflict->merge : NULL,
        .merge_count = conflict != NULL,
        .move = step->source && step->after.version.mode ? &move : NULL,
        .by_run = true,
    };

    self->sink->changed(self->sink->context, &change, &step->writers);
}

static void record_gap(const struct recording *self, const char *name, const struct version *before,
                       const struct version *after)
{
    if (versions_equal(before, after))
        return;
    AUTO_FREE char *path = path_join(self->workspace, name);
    struct change change = {span_str(name), .before = *before, .after = *after, .start = *before};

    change.by_git = marks_get(self->observations->checkouts, path).kind == MARK_CHECKED_OUT;
    self->sink->changed(self->sink->context, &change, &(struct writers){0});
}

static void record_file(struct recording *self, const struct file *file)
{
    const struct snapshot_file *first = at_launch(self->observations, file);
    const struct snapshot_file *last = snapshot_find(self->end, span_str(file->name));
    bool is_in_snapshots = file->tree->kind == TREE_WORKSPACE && (first->path || last->path);
    const struct version *reached = &first->now;

    if (is_in_snapshots && (first->skipped || last->skipped))
        return;
    for (const struct file_step *step = file->first; step; step = step->next) {
        if (!counts(step))
            continue;
        if (is_in_snapshots && !step->is_in_index) {
            record_gap(self, file->name, reached, &step->before.version);
            reached = &step->after.version;
        }
        record_step(self, file, step);
    }
    if (is_in_snapshots) {
        record_gap(self, file->name, reached,
                   last->is_as_observed ? &file->last->after.version : &last->now);
        table_set(&self->recorded, span_str(file->name), 0);
    }
}

/* Whether the run's own steps, without moves, lead from one version to the other. */
static bool is_explained(const struct history *history, const struct tree *tree,
                         const struct git_difference *difference, struct writers *writers)
{
    AUTO_FREE char *path = xformat("%s/%.*s", tree->path, (int)difference->path.len,
                                   (const char *)difference->path.data);
    const struct file *file = history_find(history, tree, path);
    const struct version *reached = &difference->before;

    for (const struct file_step *step = file ? file->first : NULL; step; step = step->next) {
        if (!counts(step) || step->source || !versions_equal(&step->before.version, reached))
            continue;
        reached = &step->after.version;
        for (size_t i = 0; i < step->writers.len; i++)
            writers_add(writers, step->writers.at[i]);
        if (versions_equal(reached, &difference->after))
            return true;
    }
    return false;
}

/* A submodule's new commit is the run's if all that differs in it is. */
static bool record_submodule(const struct recording *self, const char *name,
                             const struct version *before, const struct version *after)
{
    struct observations *observations = self->observations;
    AUTO_FREE char *any_file = xformat("%s/%s/file", self->workspace, name);
    const struct tree *tree = scope_tree_of(observations->scope, any_file, &(bool){false});
    AUTO_BUF struct buf listing = {0};
    struct writers writers = {0};

    if (!tree || tree->kind != TREE_SUBMODULE || (before->mode && before->mode != GIT_SUBMODULE))
        return false;
    jail_use_work_tree(observations->jail, tree->path);
    if (git_compare(&observations->jail->git, &before->id, &after->id, &listing) || !listing.len)
        return false;
    struct span rest = buf_span(&listing);

    for (struct git_difference inner; rest.len;)
        if (!git_next_difference(&rest, &inner) ||
            !is_explained(&observations->history, tree, &inner, &writers))
            return false;
    self->sink->changed(self->sink->context,
                        &(struct change){span_str(name), .before = *before, .after = *after,
                                         .start = *before, .by_run = true},
                        &writers);
    return true;
}

static void record_the_rest(const struct recording *self)
{
    FOR_EACH(file, &self->end->files) {
        const struct snapshot_file *first =
            snapshot_match(self->observations->launch, self->end, file);
        const char *reason = file->skipped ?: first->skipped;

        if (reason)
            self->sink->skipped(self->sink->context, &(struct skip){file->path, reason, ""});
        if (reason || versions_equal(&first->now, &file->now) ||
            table_get(&self->recorded, span_str(file->path)) ||
            span_starts(span_str(file->path), SPAN_LITERAL(ATTACHED_LOGS)))
            continue;
        if (file->now.mode != GIT_SUBMODULE ||
            !record_submodule(self, file->path, &first->now, &file->now))
            record_gap(self, file->path, &first->now, &file->now);
    }
}

/* The snapshots say it for the workspace's present files. */
static bool may_be_ignored(const struct recording *self, const struct file *file)
{
    return !file->is_source && file->tree->kind != TREE_SUBMODULE &&
           !at_launch(self->observations, file)->path &&
           !snapshot_find(self->end, span_str(file->name))->path;
}

static void drop_ignored(const struct recording *self, file_list *files)
{
    AUTO_BUF struct buf names = {0};
    struct table ignored = {0};
    size_t kept = 0;

    FOR_EACH(file, files)
        if (may_be_ignored(self, *file))
            buf_format(&names, "%s%c", (*file)->name, '\0');
    find_ignored(self->observations->jail, buf_span(&names), &ignored);
    FOR_EACH(file, files)
        if (!table_get(&ignored, span_str((*file)->name)))
            files->at[kept++] = *file;
    files->len = kept;
    table_free(&ignored);
}

/* A worktree that is gone has the workspace's settings, as near as can be known. */
static void record_tree(struct recording *self, const struct tree *tree, file_list *files)
{
    AUTO_FREE char *dot_git = path_join(tree->path, ".git");
    bool is_there = access(dot_git, F_OK) == 0 && access(tree->git_directory, F_OK) == 0;

    jail_use_work_tree(self->observations->jail, is_there ? tree->path : self->workspace);
    drop_ignored(self, files);
    if (files->len)
        apply_filters(self->observations, self->end, files);
    FOR_EACH(file, files)
        if (tree->kind != TREE_SUBMODULE)
            record_file(self, *file);
}

static int compare_files(const void *a, const void *b)
{
    const struct file *left = *(struct file *const *)a, *right = *(struct file *const *)b;

    return strcmp(left->tree->path, right->tree->path)
               ?: strcmp(left->tree->git_directory, right->tree->git_directory)
                      ?: strcmp(left->name, right->name);
}

void write_records(struct observations *observations, const struct snapshot *end,
                   const char *branch, const struct change_sink *sink)
{
    struct recording self = {observations, end, observations->jail->work_tree, branch,
                             .sink = sink};
    file_list all = {0}, of_tree = {0};

    FOR_EACH(file, &observations->history.files)
        if ((*file)->first)
            VEC_PUSH(&all, *file);
    if (all.len)
        qsort(all.at, all.len, sizeof(struct file *), compare_files);
    for (size_t i = 0; i < all.len; i++) {
        VEC_PUSH(&of_tree, all.at[i]);
        if (i + 1 < all.len && all.at[i + 1]->tree == all.at[i]->tree)
            continue;
        record_tree(&self, all.at[i]->tree, &of_tree);
        of_tree.len = 0;
    }
    record_the_rest(&self);
    free(all.at);
    free(of_tree.at);
    table_free(&self.recorded);
}
