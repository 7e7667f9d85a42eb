#include "launcher/changes/changes.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/git/layout.h"

static char *explain(struct jail *jail, int result)
{
    if (result == -EMLINK)
        return xformat("more than %d files are new or modified; have git ignore some",
                       MAX_HASHED_FILES);
    return result ? xstrdup(git_failure(&jail->git, result)) : NULL;
}

static int find_dirty(struct changes *changes, struct git *git)
{
    const struct snapshot *work_tree = &changes->before.work_tree;
    struct git_id head = changes->before.refs.head;
    AUTO_BUF struct buf listing = {0};
    int result = head.hex[0] ? 0 : git_empty_tree(git, &head);

    if (!result)
        result = git_ask(git,
                         WORDS("diff-index", "--cached", "-z", "--raw", "--no-abbrev",
                               "--no-renames", "--ignore-submodules=none", head.hex, "--"),
                         &listing);
    FOR_EACH(file, &work_tree->files)
        if (!versions_equal(&file->staged, &file->now))
            versions_set(&changes->dirty, span_str(file->path), file->now);
    struct span rest = buf_span(&listing);

    /* An edit that is only in the index would go into the run's first commit. */
    for (struct git_difference staged; git_next_difference(&rest, &staged);) {
        const struct version *now = &snapshot_find(work_tree, staged.path)->now;

        versions_set(&changes->dirty, staged.path,
                     versions_equal(now, &staged.before) ? staged.after : *now);
    }
    return result;
}

/* The monitor never sees the open of a file that the shell redirected output to. */
static void note_inherited(struct written *written, const struct rules *rules)
{
    FOR_EACH(rule, &rules->list)
        if (rule->is_inherited && (rule->rights & FS_WRITE_FILE))
            written_note(written,
                         &(struct action){ENCLOG__DENY__OP__WRITE, S_IFREG, .path = rule->path});
}

void changes_begin(struct changes *changes)
{
    AUTO_FREE char *repository = git_common_directory(changes->setup->workspace);
    struct jail jail;

    if (!repository)
        return;
    int result = jail_open(&jail, changes->setup, changes->kernel, changes->settings);

    result = result ?: refs_read(&changes->before.refs, &jail.git);
    result = result ?: snapshot_take(&changes->before.work_tree, &jail, NULL, NULL);
    changes->failure = explain(&jail, result ?: find_dirty(changes, &jail.git));
    jail_close(&jail);
    if (changes->failure) {
        note("warning: this run's changes will not be recorded, so it will cover no file: %s",
             changes->failure);
        return;
    }
    changes->written = written_new(changes->setup->workspace, repository);
    note_inherited(changes->written, &changes->setup->rules);
}

Enclog__Git *changes_describe(const struct changes *changes, struct arena *memory)
{
    const struct refs *refs = &changes->before.refs;
    Enclog__Git git = ENCLOG__GIT__INIT;

    if (!changes->written)
        return NULL;
    git.has_head = refs->head.hex[0] != '\0';
    git.head = id_field(&refs->head, memory);
    git.has_branch = refs->branch != NULL;
    git.branch = str_field(refs->branch ?: "");
    git.dirty = changes->dirty.list.len > 0;
    return arena_copy(memory, &git, sizeof(git));
}

static void report(const struct comparison *comparison, const struct change_sink *sink)
{
    FOR_EACH(change, &comparison->changes)
        sink->changed(sink->context, change);
    FOR_EACH(file, &comparison->after->work_tree.files) {
        const char *reason =
            file->skipped
                ?: snapshot_find(&comparison->before->work_tree, span_str(file->path))->skipped;

        if (reason)
            sink->skipped(sink->context, &(struct skip){file->path, reason, ""});
    }
}

static void report_failure(const char *reason, const char *detail, const struct change_sink *sink)
{
    sink->skipped(sink->context, &(struct skip){NULL, reason, detail});
}

/* The monitor ends soon after, so nothing is freed. */
void changes_end(const struct changes *changes, const struct change_sink *sink)
{
    static struct comparison comparison;
    static struct git_state after;
    static struct jail jail;

    if (changes->failure)
        report_failure("the snapshot at launch failed", changes->failure, sink);
    if (!changes->written)
        return;
    comparison = (struct comparison){&jail.git, &changes->before, &after, &changes->dirty,
                                     .written = changes->written};
    int result = jail_open(&jail, changes->setup, changes->kernel, changes->settings);

    result = result ?: refs_read(&after.refs, &jail.git);
    if (!result)
        result =
            snapshot_take(&after.work_tree, &jail, &changes->before.work_tree, changes->written);
    AUTO_FREE char *failure = explain(&jail, result ?: compare_states(&comparison));

    jail_close(&jail);
    if (!failure) {
        report(&comparison, sink);
        return;
    }
    note("warning: this run's changes were not recorded, so it covers no file: %s", failure);
    report_failure("the snapshot at the end failed", failure, sink);
}
