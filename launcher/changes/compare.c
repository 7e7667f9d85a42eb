#include "launcher/changes/compare.h"

#include <stdlib.h>

#include "launcher/changes/course.h"

/* A branch, or a detached HEAD, as the run left it. */
struct line {
    const char *name;
    struct course course;
    struct versions switched; /* what differs at the course's origin from HEAD at launch */
    struct table latest;      /* the number of each path's last change */
};

void versions_set(struct versions *versions, struct span path, struct version version)
{
    table_set(&versions->numbers, path, versions->list.len);
    VEC_PUSH(&versions->list, version);
}

static const struct version *versions_get(const struct versions *versions, struct span path)
{
    const size_t *number = table_get(&versions->numbers, path);

    return number ? &versions->list.at[*number] : NULL;
}

static void line_free(struct line *line)
{
    course_free(&line->course);
    free(line->switched.list.at);
    table_free(&line->switched.numbers);
    table_free(&line->latest);
}

/* `git rm --cached` and `git update-index --chmod` make a commit differ without a write. */
static bool came_from_index(const struct comparison *self, const struct change *change)
{
    const struct version *before = &snapshot_find(&self->before->work_tree, change->path)->now;
    const struct version *after = &snapshot_find(&self->after->work_tree, change->path)->now;

    return change->branch.len && versions_equal(before, &change->before) &&
           versions_equal(before, after) &&
           (!change->after.mode || git_ids_equal(&change->before.id, &change->after.id));
}

static void add_change(struct comparison *self, struct change change, struct merges merges)
{
    change.path = arena_span(&self->memory, change.path);
    change.by_run = merges.len <= MAX_MERGES &&
                    !snapshot_find(&self->before->work_tree, change.path)->skipped &&
                    (written_explains(self->written, &change) || came_from_index(self, &change));
    change.merge_count = merges.len < MAX_MERGES ? merges.len : MAX_MERGES;
    change.merges = arena_copy(&self->memory, merges.at, change.merge_count * sizeof(*merges.at));
    VEC_PUSH(&self->changes, change);
}

/* A commit of a file that was dirty at launch holds that earlier edit too, so it starts there. */
static int add_step(struct comparison *self, struct line *line, const struct git_id *from,
                    const struct git_id *to)
{
    AUTO_BUF struct buf listing = {0};
    int result = git_compare(self->git, from, to, &listing);
    struct span rest = buf_span(&listing);

    for (struct git_difference file; git_next_difference(&rest, &file);) {
        const struct version *start = versions_get(self->dirty, file.path) ?: &file.before;

        if (versions_equal(start, &file.after))
            continue;
        table_set(&line->latest, file.path, self->changes.len);
        add_change(
            self,
            (struct change){file.path, span_str(line->name), *start, file.after, .start = *start},
            course_merges(&line->course, file.path));
    }
    return result;
}

static int note_switch(const struct comparison *self, struct line *line)
{
    const struct git_id *origin = &line->course.steps.at[0];
    struct git_id head = self->before->refs.head;
    AUTO_BUF struct buf listing = {0};

    if (git_ids_equal(&head, origin))
        return 0;
    int result = head.hex[0] ? 0 : git_empty_tree(self->git, &head);

    result = result ?: git_compare(self->git, &head, origin, &listing);
    struct span rest = buf_span(&listing);

    for (struct git_difference file; git_next_difference(&rest, &file);) {
        if (versions_get(self->dirty, file.path))
            course_add_merge(&line->course, &file);
        else
            versions_set(&line->switched, file.path, file.after);
    }
    return result;
}

static int trace_line(struct comparison *self, struct line *line, const struct git_id *old_tip,
                      const struct git_id *tip, bool by_run)
{
    int result = course_trace(&line->course, self->git, old_tip, tip, buf_span(&self->known))
                     ?: note_switch(self, line);

    for (size_t i = 1; by_run && !result && i < line->course.steps.len; i++)
        result = add_step(self, line, &line->course.steps.at[i - 1], &line->course.steps.at[i]);
    return result;
}

static bool is_checked_out(const struct refs *refs, const char *branch)
{
    return refs->branch && strcmp(refs->branch, branch) == 0;
}

/* A new branch starts from what is accounted for, so the branches that existed go first. */
static int trace_branches(struct comparison *self, bool existing, struct line *head)
{
    const struct refs *before = &self->before->refs, *after = &self->after->refs;
    AUTO_BUF struct buf traced = {0};
    int result = 0;

    FOR_EACH(branch, &after->branches) {
        struct git_id old_tip = refs_tip(before, branch->name);
        bool is_head = is_checked_out(after, branch->name);
        struct line other = {0}, *line = is_head ? head : &other;

        if (result || (old_tip.hex[0] != '\0') != existing ||
            (git_ids_equal(&old_tip, &branch->tip) &&
             (!is_head || git_ids_equal(&before->head, &branch->tip))))
            continue;
        bool by_run = written_has_branch(self->written, branch->name);

        line->name = branch->name;
        if (by_run || is_head)
            result = trace_line(self, line, &old_tip, &branch->tip, by_run);
        if (by_run)
            buf_format(existing ? &traced : &self->known, "^%s\n", branch->tip.hex);
        line_free(&other);
    }
    buf_add(&self->known, buf_span(&traced));
    return result;
}

static int trace_detached(struct comparison *self, struct line *head)
{
    const struct refs *before = &self->before->refs, *after = &self->after->refs;

    if (after->branch || git_ids_equal(&before->head, &after->head))
        return 0;
    head->name = "HEAD";
    /* As in a rebase that stopped half way: what HEAD had at launch may be in these commits. */
    return trace_line(self, head, &before->head, &after->head, true);
}

static struct merges merges_of(const struct change *change)
{
    struct merges merges = {.len = change->merge_count};

    memcpy(merges.at, change->merges, merges.len * sizeof(*merges.at));
    return merges;
}

/* If the run committed what it left in the working tree, one record says both. */
static void add_work_tree_change(struct comparison *self, const struct line *head,
                                 struct change change)
{
    const size_t *number = table_get(&head->latest, change.path);
    struct change *committed = number ? &self->changes.at[*number] : NULL;
    struct merges merges = course_merges(&head->course, change.path);
    const struct version *dirty = versions_get(self->dirty, change.path);

    change.start = *(dirty ?: versions_get(&head->switched, change.path) ?: &change.before);
    if (committed && versions_equal(&committed->after, &change.after) &&
        written_has_file(self->written, change.path)) {
        change.start = committed->start;
        merges = merges_of(committed);
        committed->path.len = 0;
    } else if (committed && !dirty) {
        change.start = committed->after;
        merges.len = 0;
    }
    add_change(self, change, merges);
}

static int compare_paths(const void *a, const void *b)
{
    return span_compare(((const struct change *)a)->path, ((const struct change *)b)->path);
}

static void compare_work_trees(struct comparison *self, const struct line *head)
{
    size_t first = self->changes.len, kept = 0;

    FOR_EACH(file, &self->after->work_tree.files) {
        struct span path = span_str(file->path);
        const struct snapshot_file *earlier = snapshot_find(&self->before->work_tree, path);

        if (!file->skipped && !earlier->skipped && !versions_equal(&earlier->now, &file->now))
            add_work_tree_change(self, head,
                                 (struct change){path, .before = earlier->now, .after = file->now});
    }
    if (self->changes.len > first)
        qsort(self->changes.at + first, self->changes.len - first, sizeof(struct change),
              compare_paths);
    FOR_EACH(change, &self->changes)
        if (change->path.len)
            self->changes.at[kept++] = *change;
    self->changes.len = kept;
}

int compare_states(struct comparison *self)
{
    struct line head = {0};

    buf_add(&self->known, buf_span(&self->before->refs.exclusions));
    int result = trace_branches(self, true, &head) ?: trace_branches(self, false, &head);

    result = result ?: trace_detached(self, &head);
    if (!result)
        compare_work_trees(self, &head);
    line_free(&head);
    return result;
}
