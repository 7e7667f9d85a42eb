#include "launcher/attach/attachment.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"

static void refuse_unfinished(struct repository *repository)
{
    static const struct {
        const char *file, *what;
    } signs[] = {{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}};
    AUTO_BUF struct buf directory = {0};

    repository_check(
        repository, git_ask(&repository->git, WORDS("rev-parse", "--absolute-git-dir"), &directory),
        "find the repository");
    FOR_EACH_IN_ARRAY(sign, signs) {
        AUTO_FREE char *path = path_join(buf_str(&directory), sign->file);

        if (access(path, F_OK) == 0)
            die("a %s is in progress; finish or abort it first", sign->what);
    }
}

static void list_names(struct attachment *attachment)
{
    AUTO_BUF struct buf listing = {0};

    repository_check(attachment->repository,
                     git_ask(&attachment->repository->git,
                             WORDS("ls-tree", "-r", "-z", "--name-only", attachment->head.hex, "--",
                                   ATTACHED_LOGS),
                             &listing),
                     "list the attached logs");
    for (struct span rest = buf_span(&listing), name; span_take_until(&rest, '\0', &name);)
        table_set(&attachment->names, name, false);
}

void attachment_open(struct attachment *attachment, struct repository *repository)
{
    AUTO_BUF struct buf branch = {0};

    *attachment = (struct attachment){.repository = repository};
    if (!repository_find_commit(repository, "HEAD", &attachment->head))
        die("this branch has no commit yet; commit the work first");
    refuse_unfinished(repository);
    if (git_ask(&repository->git, WORDS("branch", "--show-current"), &branch))
        buf_truncate(&branch, 0);
    attachment->branch = xstrdup(buf_str(&branch));
    list_names(attachment);
}

bool attachment_has_run(const struct attachment *attachment, const char *id)
{
    AUTO_FREE char *path = xformat(ATTACHED_LOGS "%s" LOG_SUFFIX, id);

    return table_get(&attachment->names, span_str(path)) != NULL;
}

void attachment_add(struct attachment *attachment, struct addition addition)
{
    const size_t *is_added = table_get(&attachment->names, span_str(addition.path));

    if (is_added && *is_added)
        return;
    table_set(&attachment->names, span_str(addition.path), true);
    VEC_PUSH(&attachment->additions, addition);
}

/* What the head has may be redacted, and then the original must stay at home. */
static const char *source_of(struct attachment *attachment, const struct candidate *candidate,
                             const char *path)
{
    struct repository *repository = attachment->repository;
    AUTO_BUF struct buf bytes = {0};

    if (candidate->is_named ||
        !repository_read_file(repository, &attachment->head, path, MAX_LOG_SIZE, &bytes) ||
        candidate_holds(candidate, &bytes))
        return candidate->path;
    repository_write_scratch(repository, path_name(path), buf_span(&bytes));
    return path_join(repository->scratch, path_name(path));
}

/* A review reads only the logs that a request adds, so one that the base has needs a new name. */
void attachment_add_log(struct attachment *attachment, const struct candidate *candidate)
{
    if (table_get(&attachment->added_runs, span_str(candidate->id)))
        return;
    table_set(&attachment->added_runs, span_str(candidate->id), 0);
    char *path = xformat(ATTACHED_LOGS "%s" LOG_SUFFIX, candidate->id);
    const char *source = attachment_has_run(attachment, candidate->id)
                             ? source_of(attachment, candidate, path)
                             : candidate->path;

    for (unsigned copy = 2; table_get(&attachment->names, span_str(path)); copy++) {
        free(path);
        path = xformat(ATTACHED_LOGS "%s.%u" LOG_SUFFIX, candidate->id, copy);
    }
    attachment_add(attachment, (struct addition){.path = path, .source = source});
}

void attachment_add_carried(struct attachment *attachment, const struct range_file *file)
{
    FOR_EACH(carried, &file->carried) {
        AUTO_FREE char *path = xformat(CARRIED_CONTENT "%s", carried->id.hex);

        if (!table_get(&attachment->names, span_str(path)))
            attachment_add(attachment,
                           (struct addition){xstrdup(path), .content = carried->content,
                                             .version_of = file->path, .unseen = carried->unseen});
    }
}

void attachment_add_attributes(struct attachment *attachment)
{
    if (attachment->additions.len && !table_get(&attachment->names, SPAN_LITERAL(LOG_ATTRIBUTES)))
        attachment_add(attachment, (struct addition){LOG_ATTRIBUTES,
                                                     .content = SPAN_LITERAL(LOG_ATTRIBUTES_TEXT)});
}
