#include "launcher/changes/head.h"

#include <stdlib.h>

#define NONE_FOUND 1 /* the exit status of rev-parse and symbolic-ref */

static const char *const current_commit[] = {"rev-parse", "--verify", "--quiet", "HEAD", NULL};
static const char *const current_branch[] = {"symbolic-ref", "--quiet", "HEAD", NULL};
static const char *const staged_changes[] = {
    "diff-index", "--cached", "--name-only", "--ignore-submodules=none", "HEAD", "--", NULL};

void head_ask_ahead(struct git *git)
{
    git_ask_ahead(git, current_commit);
    git_ask_ahead(git, current_branch);
    git_ask_ahead(git, staged_changes);
}

/* A broken submodule stops git. It counts as dirty, and costs the run nothing else. */
bool has_dirty_submodule(struct git *git, const struct snapshot *work_tree)
{
    static const char *const start[] = {"status", "--porcelain", "--ignore-submodules=none",
                                        "--untracked-files=normal", "--"};
    VEC(const char *) words = {0};
    AUTO_BUF struct buf listing = {0};

    FOR_EACH_IN_ARRAY(word, start)
        VEC_PUSH(&words, *word);
    FOR_EACH(file, &work_tree->files)
        if (file->staged.mode == GIT_SUBMODULE)
            VEC_PUSH(&words, file->path);
    VEC_PUSH(&words, NULL);
    int result = words.len > COUNT(start) + 1 ? git_ask(git, words.at, &listing) : 0;

    free(words.at);
    return result || listing.len;
}

static int find_dirt(struct head *head, struct git *git, const struct snapshot *work_tree)
{
    AUTO_BUF struct buf staged = {0};
    bool is_born = head->commit.hex[0];
    int result = is_born ? git_ask(git, staged_changes, &staged) : 0;

    head->is_dirty = is_born ? staged.len : work_tree->files.len;
    FOR_EACH(file, &work_tree->files)
        head->is_dirty |= !versions_equal(&file->staged, &file->now);
    head->is_dirty = head->is_dirty || has_dirty_submodule(git, work_tree);
    return result;
}

static int read_branch(struct head *head, struct git *git)
{
    AUTO_BUF struct buf answer = {0};
    int result = git_ask(git, current_branch, &answer);
    struct span name = buf_span(&answer);

    if (span_skip(&name, SPAN_LITERAL(BRANCHES)))
        head->branch = xmemdup(name.data, name.len);
    return result == NONE_FOUND ? 0 : result;
}

int head_read(struct head *head, struct git *git, const struct snapshot *work_tree)
{
    int result = git_ask_id(git, current_commit, &head->commit);
    struct git_id any = head->commit;

    if (result == NONE_FOUND)
        result = git_empty_tree(git, &any);
    head->id_length = strlen(any.hex);
    return result ?: read_branch(head, git) ?: find_dirt(head, git, work_tree);
}
