#include "audit/range/repository.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"

#define TIMEOUT_SECONDS 120
#define MAX_LISTING (256 * MIB)

static char *scratch;

static void remove_scratch(void)
{
    if (scratch && remove_tree(scratch))
        note("warning: cannot remove %s", scratch);
    free(scratch);
    scratch = NULL;
}

static char *create_scratch(void)
{
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *template = path_join(parent && *parent ? parent : "/tmp", "enclos-XXXXXX");

    scratch = mkdtemp(template) ? realpath(template, NULL) : NULL;
    atexit(remove_scratch);
    return scratch;
}

void repository_check(struct repository *repository, int result, const char *purpose)
{
    if (result)
        die("cannot %s: %s", purpose, git_failure(&repository->git, result));
}

static void confine_git(struct repository *repository)
{
    const struct landlock *kernel = &repository->kernel;

    if (landlock_probe(&repository->kernel))
        return;
    int ruleset = repository->ruleset = landlock_ruleset(kernel);
    int error = ruleset < 0 ? ruleset : landlock_allow_path(kernel, ruleset, "/", FS_READ);

    error = error ?: landlock_allow_path(kernel, ruleset, "/dev/null", FS_WRITE_FILE);
    error = error ?: landlock_allow_system(kernel, ruleset);
    if (!error && scratch)
        error = landlock_allow_path(kernel, ruleset, scratch,
                                    FS_WRITE_FILE | FS_TRUNCATE | FS_MAKE_REG | FS_REMOVE_FILE);
    if (error)
        die("cannot let git run under Landlock: %s", strerror(-error));
    repository->git.limits.prepare = landlock_enter;
    repository->git.limits.argument = ruleset;
}

void repository_open(struct repository *repository)
{
    struct subprocess limits = {.timeout_ms = 1000 * TIMEOUT_SECONDS, .limit = MAX_LISTING};
    AUTO_BUF struct buf to_top = {0};

    *repository = (struct repository){
        .git.limits = limits, .ruleset = -1, .plain.limits = limits, .scratch = create_scratch()};
    confine_git(repository);
    git_add_variables(&repository->git, WORDS("LC_ALL=C"));
    git_inherit_variables(&repository->git);
    git_add_options(&repository->git,
                    WORDS("-c", "core.hooksPath=/dev/null", "-c", "core.warnAmbiguousRefs=true"));
    repository_check(repository,
                     git_ask(&repository->git, WORDS("rev-parse", "--show-cdup"), &to_top),
                     "find a repository here");
    git_add_options(&repository->git, WORDS("-C", buf_str(&to_top)));
    git_add_variables(&repository->plain, WORDS("GIT_DIR=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
                                                "GIT_ATTR_NOSYSTEM=1", "LC_ALL=C"));
    git_add_options(&repository->plain, WORDS("-C", scratch ?: "/"));
}

void repository_write_scratch(struct repository *repository, const char *name, struct span content)
{
    const char *path = repository->scratch;
    AUTO_CLOSE int directory = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    int error = directory < 0 ? -ENOENT : publish_file(directory, name, content, PUBLISH_REPLACE);

    if (error)
        die("cannot write a temporary file: %s; set TMPDIR to a place that you can write",
            strerror(-error));
}

void repository_close(struct repository *repository)
{
    remove_scratch();
    close_fd(&repository->ruleset);
    git_free(&repository->git);
    git_free(&repository->plain);
}

bool repository_find_commit(struct repository *repository, const char *name, struct git_id *commit)
{
    AUTO_FREE char *peeled = xformat("%s^{commit}", name);
    int result = name[0] == '-'
                     ? 1
                     : git_ask_id(&repository->git, WORDS("rev-parse", "--verify", peeled), commit);

    /* Whoever can push a tag could otherwise choose what "origin/main" means. */
    if (strstr(buf_str(&repository->git.complaint), "is ambiguous"))
        die("more than one ref or object is named '%s'; write it in full, as in "
            "refs/remotes/origin/main",
            name);
    repository_check(repository, result < 0 && result != -EBADMSG ? result : 0,
                     "look for a commit");
    return result == 0;
}

bool repository_merge_base(struct repository *repository, const struct git_id *a,
                           const struct git_id *b, struct git_id *base)
{
    repository_check(repository, git_merge_base(&repository->git, a, b, base),
                     "find the merge base");
    return base->hex[0] != '\0';
}

char *repository_top(struct repository *repository)
{
    AUTO_BUF struct buf top = {0};

    repository_check(repository,
                     git_ask(&repository->git, WORDS("rev-parse", "--show-toplevel"), &top),
                     "find the working tree");
    return xstrdup(buf_str(&top));
}

bool repository_is_shallow(struct repository *repository)
{
    AUTO_BUF struct buf answer = {0};

    return git_ask(&repository->git, WORDS("rev-parse", "--is-shallow-repository"), &answer) == 0 &&
           span_is(buf_span(&answer), "true");
}

bool repository_has(struct repository *repository, const struct git_id *object)
{
    AUTO_BUF struct buf answer = {0};

    return git_ask(&repository->git, WORDS("cat-file", "-e", object->hex), &answer) == 0;
}

bool take_blob_heading(struct span *answer, struct git_id *id, uint64_t *size)
{
    struct span line, hex;

    return span_take_until(answer, '\n', &line) && span_take_until(&line, ' ', &hex) &&
           git_id_parse(hex, id) && span_skip(&line, SPAN_LITERAL("blob ")) &&
           span_number(line, 10, size);
}

int repository_read_blob(struct repository *repository, const struct git_id *blob, size_t limit,
                         struct buf *out)
{
    repository->git.limits.limit = limit;
    int result =
        git_run(&repository->git, WORDS("cat-file", "blob", blob->hex), SPAN_LITERAL(""), out);

    repository->git.limits.limit = MAX_LISTING;
    return result;
}

/* ls-tree tells a file that is not there from one whose content a partial clone lacks. */
static bool is_listed(struct repository *repository, const struct git_id *commit, const char *path)
{
    AUTO_BUF struct buf entry = {0};

    repository_check(repository,
                     git_ask(&repository->git, WORDS("ls-tree", commit->hex, "--", path), &entry),
                     "list a commit's files");
    return entry.len > 0;
}

bool repository_read_file(struct repository *repository, const struct git_id *commit,
                          const char *path, size_t limit, struct buf *out)
{
    AUTO_FREE char *name = xformat("%s:%s\n", commit->hex, path);
    AUTO_BUF struct buf answer = {0};
    int result = git_run(&repository->git, WORDS("cat-file", "--batch-check", "--follow-symlinks"),
                         span_str(name), &answer);
    struct span rest = buf_span(&answer);
    struct git_id blob;
    uint64_t size;

    if (!result && span_ends(rest, SPAN_LITERAL(" missing\n")) &&
        !is_listed(repository, commit, path))
        return false;
    if (result || !take_blob_heading(&rest, &blob, &size))
        die("cannot read %s in %.12s: it is not a file, is a link that leads nowhere, or was not "
            "fetched; clone without --filter",
            path, commit->hex);
    if (size > limit)
        die("%s in %.12s is larger than the %zu MiB that it can be", path, commit->hex,
            limit / MIB);
    repository_check(repository, repository_read_blob(repository, &blob, limit, out),
                     "read a file of a commit");
    return true;
}
