#include "launcher/attach/commit.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/attach/confine.h"
#include "launcher/attach/sign.h"

#define MESSAGE "Attach Enclos logs"

static struct span content_of(const struct addition *addition, struct buf *room)
{
    int error = addition->source ? read_file(AT_FDCWD, addition->source, MAX_LOG_SIZE, room) : 0;

    if (error)
        die("cannot read %s: %s", addition->source, strerror(-error));
    return addition->source ? buf_span(room) : addition->content;
}

/* Returns the entries as `update-index --index-info` takes them. */
static struct buf store_blobs(const struct attachment *attachment)
{
    struct repository *repository = attachment->repository;
    struct buf entries = {0};
    struct git_id blob;

    FOR_EACH(addition, &attachment->additions) {
        AUTO_BUF struct buf room = {0};

        repository_check(repository,
                         git_run_for_id(&repository->git,
                                        WORDS("hash-object", "-w", "--no-filters", "--stdin"),
                                        content_of(addition, &room), &blob),
                         "store a log in git");
        buf_format(&entries, "%o %s\t%s%c", GIT_REGULAR, blob.hex, addition->path, '\0');
    }
    return entries;
}

static int stage(struct git *git, const struct buf *entries)
{
    AUTO_BUF struct buf output = {0};

    return git_run(git, WORDS("update-index", "-z", "--index-info"), buf_span(entries), &output);
}

/* In an index of its own, since the user's may hold other changes. A partial clone lacks blobs. */
static struct git_id write_tree(const struct attachment *attachment, const struct buf *entries)
{
    struct repository *repository = attachment->repository;
    struct git *git = &repository->git;
    AUTO_BUF struct buf output = {0};
    struct git_id tree = {0};

    if (!repository->scratch)
        die("cannot make a temporary directory; set TMPDIR to a place that you can write");
    VEC_PUSH(&git->environment, xformat("GIT_INDEX_FILE=%s/index", repository->scratch));
    int result = git_ask(git, WORDS("read-tree", attachment->head.hex), &output);

    result = result ?: stage(git, entries) ?: git_ask_id(git, WORDS("write-tree", "--missing-ok"), &tree);
    free(git->environment.at[--git->environment.len]);
    repository_check(repository, result, "build the commit");
    return tree;
}

static struct git_id write_commit(const struct attachment *attachment, const struct git_id *tree)
{
    struct git *git = &attachment->repository->git;
    AUTO_BUF struct buf signs = {0};
    struct git_id commit;

    if (git_ask(git, WORDS("config", "--type=bool", "commit.gpgsign"), &signs))
        buf_truncate(&signs, 0);
    bool is_signed = span_is(buf_span(&signs), "true");
    const char *const *words = WORDS("commit-tree", is_signed ? "--gpg-sign" : "--no-gpg-sign",
                                     "-p", attachment->head.hex, "-m", MESSAGE, tree->hex);

    if (is_signed)
        return commit_and_sign(attachment->repository, words, strlen(tree->hex));
    repository_check(attachment->repository, git_ask_id(git, words, &commit), "commit");
    return commit;
}

/* A run may have put a link in the way, to have the files written somewhere else. */
static int open_directory(const char *top, const char *path)
{
    AUTO_CLOSE int directory = or_errno(open(top, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_FREE char *parent = path_parent(path);

    for (struct span rest = span_str(parent), word;
         directory >= 0 && span_take_until(&rest, '/', &word);) {
        AUTO_FREE char *name = xmemdup(word.data, word.len);
        AUTO_CLOSE int above = take_fd(&directory);

        mkdirat(above, name, 0777);
        directory = open_resolving(above, name, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    }
    return directory < 0 ? directory : take_fd(&directory);
}

static int check_out(const char *top, const struct addition *addition)
{
    AUTO_CLOSE int directory = open_directory(top, addition->path);
    AUTO_BUF struct buf room = {0};

    return directory < 0
               ? directory
               : publish_file(directory, path_name(addition->path), content_of(addition, &room),
                              PUBLISH_REPLACE | PUBLISH_SHARED);
}

static int make_way(const char *top, const struct addition *addition)
{
    AUTO_CLOSE int directory = open_directory(top, addition->path);

    return directory < 0 ? directory : 0;
}

static void for_each_file(const struct attachment *attachment, const char *top,
                          int (*act)(const char *top, const struct addition *addition))
{
    FOR_EACH(addition, &attachment->additions) {
        int error = act(top, addition);

        if (error)
            die("cannot write %s: %s; nothing was committed", addition->path,
                error == -ELOOP ? "a symbolic link is in the way; remove it" : strerror(-error));
    }
}

/* Until git has seen the files, it takes them for modified, and `git reset --keep` refuses. */
static int refresh(struct git *git, const struct attachment *attachment)
{
    AUTO_BUF struct buf paths = {0}, output = {0};

    FOR_EACH(addition, &attachment->additions)
        buf_format(&paths, "%s%c", addition->path, '\0');
    return git_run(git, WORDS("update-index", "-z", "--stdin"), buf_span(&paths), &output);
}

struct git_id attachment_commit(const struct attachment *attachment)
{
    struct repository *repository = attachment->repository;
    AUTO_FREE char *top = repository_top(repository);

    prepare_git_to_write(repository);
    AUTO_BUF struct buf entries = store_blobs(attachment), output = {0};
    struct git_id tree = write_tree(attachment, &entries), commit = write_commit(attachment, &tree);

    for_each_file(attachment, top, make_way);
    repository_check(repository, stage(&repository->git, &entries), "add the logs to the index");
    for_each_file(attachment, top, check_out);
    repository_check(repository, refresh(&repository->git, attachment), "refresh the index");
    repository_check(repository,
                     git_ask(&repository->git,
                             WORDS("update-ref", "-m", "enclos attach", "HEAD", commit.hex,
                                   attachment->head.hex),
                             &output),
                     "move the branch");
    return commit;
}
