#include "launcher/changes/compare.h"

#include <stdlib.h>

#include "launcher/changes/course.h"

/* A branch, or a detached HEAD, as the run left it. */
struct line {
    struct comparison *comparison;
    const struct work_tree *tree;
    const char *name;
    struct course course;
    /* If it did not begin at HEAD: what differs there, and what came with that. */
    VEC(struct version) switched;
    struct table switched_numbers;
    struct course switching;
    struct table latest; /* the number of each path's last change */
};

static void line_free(struct line *line)
{
    course_free(&line->course);
    course_free(&line->switching);
    free(line->switched.at);
    table_free(&line->switched_numbers);
    table_free(&line->latest);
}

static bool is_by_run(const struct line *line, const struct change *change)
{
    const struct written *written = line->comparison->written;
    const struct work_tree *tree = line->tree;
    const struct snapshot_file *before = snapshot_find(&tree->before.files, change->path);
    const struct version *after = &snapshot_find(&tree->after.files, change->path)->now;
    const struct dirty_file *dirty = dirty_get(&tree->dirty, change->path);
    bool is_untouched = versions_equal(&before->now, after);

    /* What it held at launch is unknown, as git skipped, ignored or cannot name it. */
    if (before->skipped || (dirty && dirty->is_unknown) ||
        (!before->now.mode && written_was_there(written, tree->path, change->path)))
        return false;
    if (written_explains(written, tree->path, change))
        return true;
    if (!change->branch.len || (!is_untouched && versions_equal(after, &change->after)))
        return false;
    /* `git rm --cached` and `git update-index --chmod` make a commit differ without a write. */
    return written_explains_elsewhere(written, change) ||
           (is_untouched && versions_equal(after, &change->before) &&
            (!change->after.mode || git_ids_equal(&change->before.id, &change->after.id)));
}

static struct merges merges_at(const struct line *line, struct span path)
{
    const struct dirty_file *dirty = dirty_get(&line->tree->dirty, path);
    struct merges merges = course_merges(&line->course, path);
    struct merges switching = course_merges(&line->switching, path);

    if (dirty && switching.len)
        merges_add(&merges, &switching.at[0]);
    if (dirty && dirty->is_conflict)
        merges_add(&merges, &dirty->merge);
    return merges;
}

static void add_change(const struct line *line, struct change change)
{
    struct arena *memory = &line->comparison->memory;
    struct merges merges = merges_at(line, change.path);

    change.path = arena_span(memory, change.path);
    change.by_run = merges.len <= MAX_MERGES && is_by_run(line, &change);
    change.merge_count = merges.len < MAX_MERGES ? merges.len : MAX_MERGES;
    change.merges = arena_copy(memory, merges.at, change.merge_count * sizeof(*merges.at));
    VEC_PUSH(&line->comparison->changes, change);
}

/* A commit of a file that was dirty at launch holds that earlier edit too, so it starts there. */
static int add_step(struct line *line, const struct git_id *from, const struct git_id *to)
{
    AUTO_BUF struct buf listing = {0};
    int result = git_compare(line->comparison->git, from, to, &listing);
    struct span rest = buf_span(&listing);

    for (struct git_difference file; git_next_difference(&rest, &file);) {
        const struct dirty_file *dirty = dirty_get(&line->tree->dirty, file.path);
        struct version start = dirty ? dirty->start : file.before;

        if (versions_equal(&start, &file.after))
            continue;
        table_set(&line->latest, file.path, line->comparison->changes.len);
        add_change(line, (struct change){file.path, span_str(line->name), start, file.after,
                                         .start = start});
    }
    return result;
}

static int note_switch(struct line *line)
{
    const struct git_id *origin = &line->course.steps.at[0];
    const struct git_id *head = &line->tree->before.refs.head;
    struct git *git = line->comparison->git;
    AUTO_BUF struct buf listing = {0};

    if (git_ids_equal(head, origin))
        return 0;
    int result = git_compare(git, head, origin, &listing);
    struct span rest = buf_span(&listing);

    for (struct git_difference file; git_next_difference(&rest, &file);) {
        table_set(&line->switched_numbers, file.path, line->switched.len);
        VEC_PUSH(&line->switched, file.after);
    }
    if (result || !line->switched.len || !line->tree->dirty.files.len)
        return result;
    return course_join(&line->switching, git, head, origin);
}

/* A merge that is not committed yet, or the commit at which a rebase stopped. */
static int note_unfinished(struct line *line)
{
    const struct refs *refs = &line->tree->after.refs;
    struct git *git = line->comparison->git;
    struct git_id other;

    /* git leaves REBASE_HEAD behind when it is done, and back on a branch. */
    if (git_ask_id(git, WORDS("rev-parse", "--verify", "--quiet", "MERGE_HEAD"), &other) &&
        (refs->branch ||
         git_ask_id(git, WORDS("rev-parse", "--verify", "--quiet", "REBASE_HEAD"), &other)))
        return 0;
    line->course.is_straight = false;
    return course_join(&line->course, git, &line->tree->before.refs.head, &other);
}

static int trace_line(struct line *line, struct course_ends ends, bool by_run)
{
    struct comparison *comparison = line->comparison;
    int result = course_trace(&line->course, comparison->git, ends, buf_span(&comparison->known),
                              comparison->written)
                     ?: note_switch(line);

    if (!result && strcmp(line->name, "HEAD") == 0)
        result = note_unfinished(line);
    for (size_t i = 1; by_run && !result && i < line->course.steps.len; i++)
        result = add_step(line, &line->course.steps.at[i - 1], &line->course.steps.at[i]);
    return result;
}

static int trace_branch(struct line *line, const struct ref *ref, bool is_head, struct buf *traced)
{
    const struct refs *before = &line->tree->before.refs, *after = &line->tree->after.refs;
    struct course_ends ends = {refs_tip(before, ref->name), ref->tip, false};
    bool by_run = written_has_branch(line->comparison->written, branch_name(ref->name));

    if (!is_head && (!by_run || git_ids_equal(&ends.origin, &ends.tip)))
        return 0;
    if (git_ids_equal(&ends.origin, &ends.tip) && git_ids_equal(&before->head, &ends.tip))
        return 0;
    ends.is_new = !ends.origin.hex[0];
    if (ends.is_new)
        ends.origin = refs_birthplace(before, after, line->comparison->git, ref->name);
    line->name = branch_name(ref->name);
    int result = trace_line(line, ends, by_run);

    if (by_run)
        buf_format(traced, "^%s\n", ref->tip.hex);
    return result;
}

/* A new branch starts from what is accounted for, so the branches that existed go first. */
static int trace_branches(struct line *head, bool existing, bool takes_all)
{
    struct comparison *comparison = head->comparison;
    const struct refs *before = &head->tree->before.refs, *after = &head->tree->after.refs;
    AUTO_BUF struct buf traced = {0};
    int result = 0;

    FOR_EACH(ref, &after->list) {
        bool is_head = after->branch && strcmp(after->branch, ref->name) == 0;
        struct line other = {comparison, .tree = head->tree};

        if (result || !branch_name(ref->name) || (!is_head && !takes_all) ||
            (refs_tip(before, ref->name).hex[0] != '\0') != existing ||
            table_get(&comparison->claimed, span_str(ref->name)))
            continue;
        if (!takes_all)
            table_set(&comparison->claimed, span_str(ref->name), 0);
        result = trace_branch(is_head ? head : &other, ref, is_head,
                              existing ? &traced : &comparison->known);
        line_free(&other);
    }
    buf_add(&comparison->known, buf_span(&traced));
    return result;
}

static int trace_head(struct line *head)
{
    const struct refs *before = &head->tree->before.refs, *after = &head->tree->after.refs;

    if (after->branch || git_ids_equal(&before->head, &after->head))
        return written_has_file(head->comparison->written, head->tree->path, SPAN_LITERAL("."))
                   ? note_unfinished(head)
                   : 0;
    head->name = "HEAD";
    return trace_line(head, (struct course_ends){before->head, after->head, !before->head.hex[0]},
                      true);
}

/* If the run committed what it left in the work tree, one record says both. */
static void add_file_change(const struct line *head, struct change change)
{
    const size_t *latest = table_get(&head->latest, change.path);
    const size_t *switched = table_get(&head->switched_numbers, change.path);
    const struct dirty_file *dirty = dirty_get(&head->tree->dirty, change.path);
    struct change *committed = latest ? &head->comparison->changes.at[*latest] : NULL;

    change.start = dirty ? dirty->start : change.before;
    if (!dirty && switched && *switched < head->switched.len)
        change.start = head->switched.at[*switched];
    if (committed && versions_equal(&committed->after, &change.after) &&
        written_has_file(head->comparison->written, head->tree->path, change.path)) {
        change.start = committed->start;
        committed->path.len = 0;
    } else if (committed && !dirty && head->course.is_straight) {
        change.start = committed->after;
    }
    add_change(head, change);
}

static int compare_paths(const void *a, const void *b)
{
    return span_compare(((const struct change *)a)->path, ((const struct change *)b)->path);
}

/* Changes in a nested worktree go under its branch, which tells them from the workspace's. */
static void add_file_changes(const struct line *head, bool is_workspace)
{
    struct comparison *comparison = head->comparison;
    const char *branch = head->tree->after.refs.branch;
    size_t first = comparison->changes.len, kept = 0;

    FOR_EACH(file, &head->tree->after.files.files) {
        struct span path = span_str(file->path);
        const struct snapshot_file *earlier =
            snapshot_match(&head->tree->before.files, &head->tree->after.files, file);

        if (!file->skipped && !earlier->skipped && !versions_equal(&earlier->now, &file->now))
            add_file_change(head,
                            (struct change){path, .before = earlier->now, .after = file->now});
    }
    for (size_t i = first; !is_workspace && i < comparison->changes.len; i++)
        comparison->changes.at[i].branch = span_str(branch ? branch_name(branch) : "HEAD");
    if (comparison->changes.len > first)
        qsort(comparison->changes.at + first, comparison->changes.len - first,
              sizeof(struct change), compare_paths);
    FOR_EACH(change, &comparison->changes)
        if (change->path.len)
            comparison->changes.at[kept++] = *change;
    comparison->changes.len = kept;
}

int compare_work_tree(struct comparison *comparison, const struct work_tree *tree,
                      bool is_workspace)
{
    struct line head = {comparison, .tree = tree};
    int result = trace_branches(&head, true, is_workspace);

    result = result ?: trace_branches(&head, false, is_workspace) ?: trace_head(&head);
    if (!result)
        add_file_changes(&head, is_workspace);
    line_free(&head);
    return result;
}
