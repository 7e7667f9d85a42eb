#include "launcher/changes/changes.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/changes/work_tree.h"
#include "launcher/git/layout.h"

static char *explain(struct jail *jail, int result)
{
    if (result && jail->may_show_hidden)
        return xstrdup("there are too many files to find all that are hidden");
    if (result == -EMLINK)
        return xformat("more than %d files are new or modified; have git ignore some",
                       MAX_HASHED_FILES);
    return result ? xstrdup(git_failure(&jail->git, result)) : NULL;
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
    struct jail *jail = changes->jail = xcalloc(1, sizeof(*jail));

    changes->failure =
        explain(jail, jail_open(jail, changes->setup, changes->kernel, changes->settings));
    if (changes->failure)
        return;
    snapshot_ask_ahead(&jail->git);
    head_ask_ahead(&jail->git);
}

void changes_begin(struct changes *changes)
{
    struct jail *jail = changes->jail;

    if (!jail)
        return;
    if (!changes->failure)
        changes->failure =
            explain(jail, snapshot_take(&changes->launch, jail, NULL, NULL)
                              ?: head_read(&changes->head, &jail->git, &changes->launch));
    git_cancel_ahead(&jail->git);
    if (!changes->failure)
        return;
    if (!changes->is_explained)
        note("warning: this run's changes will not be recorded, so it will cover no file: %s",
             changes->failure);
    changes_close(changes);
}

bool changes_was_tracked(const struct changes *changes, const char *path)
{
    struct span name = span_str(path);

    return span_skip(&name, span_str(changes->setup->workspace)) &&
           span_skip(&name, SPAN_LITERAL("/")) &&
           snapshot_find(&changes->launch, name)->staged.mode;
}

Enclog__Git *changes_describe(const struct changes *changes, struct arena *memory)
{
    const struct head *head = &changes->head;
    Enclog__Git git = ENCLOG__GIT__INIT;

    if (!changes->jail)
        return NULL;
    git.has_head = head->commit.hex[0] != '\0';
    git.head = id_field(&head->commit, memory);
    git.has_branch = head->branch != NULL;
    git.branch = str_field(head->branch ?: "");
    git.dirty = head->is_dirty;
    return arena_copy(memory, &git, sizeof(git));
}

struct observer *changes_observe(struct changes *changes)
{
    const struct setup *setup = changes->setup;
    struct jail *jail = changes->jail;

    if (!jail)
        return NULL;
    changes->observations = (struct observations){
        .jail = jail,
        .launch = &changes->launch,
        .scope = scope_new(setup->workspace, changes->repository),
        .checkouts = marks_new(),
        .origins = marks_new(),
        .touches =
            xmemdup(&(struct touches){.lock = PTHREAD_MUTEX_INITIALIZER}, sizeof(struct touches)),
        .store = {jail->scratch, changes->head.id_length, .fd = -1},
        .umask = umask(0),
    };
    umask(changes->observations.umask);
    changes->clock_offset = clock_offset();
    int ruleset = rules_compile(&setup->rules, changes->kernel);
    int error = jail_add_needs(jail, ruleset);

    /* Entries of /tmp pass through the slot on their way to and from the work tree. */
    FOR_EACH(dir, &setup->rules.shared)
        error = error
                    ?: landlock_allow_path(changes->kernel, ruleset, (*dir)->slot,
                                           rights_to_write(&setup->rules));
    /* The run may put a worktree into its TMPDIR or its home. */
    FOR_EACH(rule, &setup->rules.list)
        if (!error && rule->is_private)
            error = jail_show(jail, rule->path);
    error = error ?: observer_start(&changes->observer, &changes->observations, ruleset);
    if (error)
        die("cannot start the monitor's threads: %s", strerror(-error));
    return changes->observer;
}

void changes_prepare_end(struct changes *changes)
{
    if (!changes->jail)
        return;
    observer_stop(changes->observer);
    changes->jail->may_show_hidden = !hidden_search(changes->setup->rules.hidden);
    jail_use_work_tree(changes->jail, changes->setup->workspace);
    snapshot_ask_ahead(&changes->jail->git);
}

static void leave_vanished_repository(struct scope *scope, struct file *file)
{
    if (file->tree->kind == TREE_SUBMODULE &&
        scope_tree_of(scope, file->path, &(bool){false}) == file->tree->outer)
        file_set_tree(file, file->tree->outer);
}

static int take_last_snapshot(struct changes *changes, struct snapshot *end)
{
    changed_files changed = {0};

    scope_forget(changes->observations.scope);
    FOR_EACH(file, &changes->observations.history.files) {
        leave_vanished_repository(changes->observations.scope, *file);
        if ((*file)->first && (*file)->tree->kind == TREE_WORKSPACE)
            VEC_PUSH(&changed, (struct changed_file){(*file)->name, is_as_observed(*file)});
    }
    int result = snapshot_take(end, changes->jail, &changes->launch, &changed);

    free(changed.at);
    return result;
}

void changes_end(struct changes *changes, const struct change_sink *sink)
{
    AUTO_SNAPSHOT struct snapshot end = {0};
    struct jail *jail = changes->jail;

    if (changes->failure)
        sink->skipped(sink->context,
                      &(struct skip){NULL, "the snapshot at launch failed", changes->failure});
    if (!jail)
        return;
    AUTO_FREE char *failure = explain(jail, take_last_snapshot(changes, &end));

    if (failure) {
        note("warning: this run's changes were not recorded, so it covers no file: %s", failure);
        sink->skipped(sink->context,
                      &(struct skip){NULL, "the snapshot at the end failed", failure});
        return;
    }
    write_records(&changes->observations, &end, changes->head.branch, sink);
    changes->work_tree = describe_work_tree(&changes->observations, &end, changes->clock_offset,
                                            &changes->launch.memory);
}
