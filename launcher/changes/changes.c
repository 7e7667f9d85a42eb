#include "launcher/changes/changes.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/changes/course.h"
#include "launcher/git/layout.h"

static char *explain(struct jail *jail, int result)
{
    if (result == -EMLINK)
        return xformat("more than %d files are new or modified; have git ignore some",
                       MAX_HASHED_FILES);
    if (result == -E2BIG)
        return xformat("a branch's new commits join more than %d old ones", MAX_COMMITS_JOINED);
    return result ? xstrdup(git_failure(&jail->git, result)) : NULL;
}

static struct work_tree *new_tree(const char *path)
{
    struct work_tree *tree = xcalloc(1, sizeof(*tree));

    tree->path = xstrdup(path);
    return tree;
}

static struct work_tree *surplus_tree(const char *path)
{
    struct work_tree *tree = new_tree(path);

    tree->is_surplus = true;
    return tree;
}

static int watch(struct changes *changes, struct jail *jail, const char *path)
{
    struct work_tree *tree = new_tree(path);
    struct git_state *state = &tree->before;

    jail_use_work_tree(jail, tree->path);
    int result = refs_read(&state->refs, &jail->git);

    result = result ?: snapshot_take(&state->files, jail, NULL, NULL);
    result = result ?: dirty_find(&tree->dirty, &jail->git, &state->files, state->refs.head);
    tree->is_watched = result == 0;
    VEC_PUSH(&changes->trees, tree);
    return result;
}

/* One that fails, or is too many, is reported at the end if the run wrote there. */
static void watch_nested(struct changes *changes, struct jail *jail)
{
    AUTO_STRINGS strings paths = {0};

    git_worktrees_below(changes->repository, changes->setup->workspace, &paths);
    FOR_EACH(path, &paths) {
        if (changes->trees.len <= MAX_NESTED_WORKTREES)
            watch(changes, jail, *path);
        else
            VEC_PUSH(&changes->trees, surplus_tree(*path));
    }
}

/* The monitor never sees the open of a file that the shell redirected output to. */
static void note_inherited(struct written *written, const struct rules *rules)
{
    FOR_EACH(rule, &rules->list)
        if (rule->is_inherited && (rule->rights & FS_WRITE_FILE))
            written_note(written,
                         &(struct action){ENCLOG__DENY__OP__WRITE, S_IFREG, .path = rule->path});
}

static void open_jail(struct changes *changes)
{
    changes->jail = xcalloc(1, sizeof(*changes->jail));
    changes->jail_error =
        jail_open(changes->jail, changes->setup, changes->kernel, changes->settings);
    if (changes->jail_error)
        return;
    snapshot_ask_ahead(&changes->jail->git);
    refs_ask_ahead(&changes->jail->git);
}

void changes_close(struct changes *changes)
{
    if (changes->jail)
        jail_close(changes->jail);
    free(changes->jail);
    changes->jail = NULL;
}

void changes_prepare_begin(struct changes *changes)
{
    changes->repository = git_common_directory(changes->setup->workspace);
    if (!changes->repository)
        return;
    open_jail(changes);
    if (!changes->jail_error)
        dirty_ask_ahead(&changes->jail->git);
}

void changes_begin(struct changes *changes)
{
    struct jail *jail = changes->jail;

    if (!jail)
        return;
    changes->failure =
        explain(jail, changes->jail_error ?: watch(changes, jail, changes->setup->workspace));
    if (!changes->failure)
        watch_nested(changes, jail);
    changes_close(changes);
    if (changes->failure) {
        note("warning: this run's changes will not be recorded, so it will cover no file: %s",
             changes->failure);
        return;
    }
    changes->written = written_new(changes->setup->workspace, changes->repository);
    note_inherited(changes->written, &changes->setup->rules);
}

Enclog__Git *changes_describe(const struct changes *changes, struct arena *memory)
{
    if (!changes->written)
        return NULL;
    const struct work_tree *workspace = changes->trees.at[0];
    const struct refs *refs = &workspace->before.refs;
    Enclog__Git git = ENCLOG__GIT__INIT;

    git.has_head = refs->head.hex[0] != '\0';
    git.head = id_field(&refs->head, memory);
    git.has_branch = refs->branch != NULL;
    git.branch = str_field(refs->branch ? branch_name(refs->branch) : "");
    git.dirty = workspace->dirty.files.len > 0;
    return arena_copy(memory, &git, sizeof(git));
}

static bool is_listed(const struct changes *changes, const char *path)
{
    FOR_EACH(tree, &changes->trees)
        if (strcmp((*tree)->path, path) == 0)
            return true;
    return false;
}

/* A worktree that the run added began as a clean checkout. */
static void add_new_trees(struct changes *changes, struct jail *jail)
{
    const struct refs *refs = &changes->trees.at[0]->before.refs;
    AUTO_STRINGS strings paths = {0};
    size_t added = 0;

    git_worktrees_below(changes->repository, changes->setup->workspace, &paths);
    FOR_EACH(path, &paths) {
        if (is_listed(changes, *path))
            continue;
        struct work_tree *tree =
            added++ < MAX_NESTED_WORKTREES ? new_tree(*path) : surplus_tree(*path);
        struct git_state *before = &tree->before;

        VEC_PUSH(&changes->trees, tree);
        if (tree->is_surplus)
            continue;
        jail_use_work_tree(jail, tree->path);
        before->refs = *refs;
        before->refs.head = refs_birthplace(refs, refs, &jail->git, "HEAD");
        tree->is_watched = before->refs.head.hex[0] &&
                           !snapshot_of_commit(&before->files, &jail->git, &before->refs.head);
    }
}

static int look_again(struct work_tree *tree, struct jail *jail, const struct written *written)
{
    jail_use_work_tree(jail, tree->path);
    return refs_read(&tree->after.refs, &jail->git)
               ?: snapshot_take(&tree->after.files, jail, &tree->before.files, written);
}

static void compare_nested(struct comparison *comparison, struct work_tree *tree, struct jail *jail,
                           const struct change_sink *sink)
{
    size_t earlier = comparison->changes.len;

    if (!written_has_file(comparison->written, tree->path, SPAN_LITERAL(".")) ||
        access(tree->path, F_OK) < 0)
        return;
    if (tree->is_watched && !look_again(tree, jail, comparison->written) &&
        !compare_work_tree(comparison, tree, false))
        return;
    comparison->changes.len = earlier;
    const char *reason = tree->is_surplus
                             ? "only " TEXT_OF(MAX_NESTED_WORKTREES) " worktrees are watched"
                             : "this worktree could not be read";

    sink->skipped(sink->context, &(struct skip){tree->path, reason, ""});
}

static int compare_all(struct comparison *comparison, struct changes *changes, struct jail *jail,
                       const struct change_sink *sink)
{
    struct work_tree *workspace = changes->trees.at[0];
    int result = look_again(workspace, jail, changes->written);

    if (result)
        return result;
    refs_list_known(&workspace->before.refs, &workspace->after.refs, &jail->git,
                    &comparison->known);
    add_new_trees(changes, jail);
    for (size_t i = 1; i < changes->trees.len; i++)
        compare_nested(comparison, changes->trees.at[i], jail, sink);
    jail_use_work_tree(jail, workspace->path);
    return compare_work_tree(comparison, workspace, true);
}

static void report_skipped(const struct work_tree *tree, const struct change_sink *sink)
{
    FOR_EACH(file, &tree->after.files.files) {
        const char *reason =
            file->skipped ?: snapshot_match(&tree->before.files, &tree->after.files, file)->skipped;

        if (reason)
            sink->skipped(sink->context, &(struct skip){file->path, reason, ""});
    }
}

void changes_prepare_end(struct changes *changes)
{
    if (changes->written)
        open_jail(changes);
}

/* The monitor ends soon after, so nothing is freed. */
void changes_end(struct changes *changes, const struct change_sink *sink)
{
    static struct comparison comparison;
    struct jail *jail = changes->jail;

    if (changes->failure)
        sink->skipped(sink->context,
                      &(struct skip){NULL, "the snapshot at launch failed", changes->failure});
    if (!jail)
        return;
    comparison = (struct comparison){&jail->git, .written = changes->written};
    AUTO_FREE char *failure =
        explain(jail, changes->jail_error ?: compare_all(&comparison, changes, jail, sink));

    if (failure) {
        note("warning: this run's changes were not recorded, so it covers no file: %s", failure);
        sink->skipped(sink->context,
                      &(struct skip){NULL, "the snapshot at the end failed", failure});
        return;
    }
    written_warn_if_full(changes->written);
    FOR_EACH(change, &comparison.changes)
        sink->changed(sink->context, change);
    FOR_EACH(tree, &changes->trees)
        report_skipped(*tree, sink);
}
