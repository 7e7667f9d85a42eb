#include "launcher/attach/confine.h"

#include <sched.h>
#include <sys/prctl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/kernel/seccomp.h"
#include "launcher/policy/rules.h"

static struct buf filter_program;

/* Threads are fine. The flags of clone3 are in memory, and callers fall back to clone. */
static int compile_filter(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int error = filter ? filter_add_named(filter, SCMP_ACT_ERRNO(EPERM), "fork vfork") : -ENOMEM;

    error = error ?: filter_add_named(filter, SCMP_ACT_ERRNO(ENOSYS), "clone3");
    error = error
                ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                                    SCMP_CMP(0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0));
    error = error ?: filter_export(filter, &filter_program);
    seccomp_release(filter);
    return error;
}

static int enter(int ruleset)
{
    int error = ruleset < 0 ? prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) : landlock_enter(ruleset);

    return error ?: filter_enter(buf_span(&filter_program), 0);
}

void forbid_git_children(struct repository *repository)
{
    int error = compile_filter();

    if (error)
        die("cannot build a seccomp filter for git: %s", strerror(-error));
    repository->git.limits.prepare = enter;
    repository->git.limits.argument = repository->ruleset;
}

char *repository_path(struct repository *repository, const char *const question[])
{
    AUTO_FREE char *top = repository_top(repository);
    AUTO_BUF struct buf path = {0};

    repository_check(repository, git_ask(&repository->git, question, &path), "find the repository");
    return path_from(top, buf_str(&path));
}

static void allow_writing(struct repository *repository, const char *const question[])
{
    AUTO_FREE char *path = repository_path(repository, question);
    int error = repository->ruleset < 0
                    ? 0
                    : landlock_allow_path(&repository->kernel, repository->ruleset, path,
                                          access_rights(ENCLOG__ACCESS__WRITE));

    if (error)
        die("cannot let git write %s: %s", path, strerror(-error));
}

/* An empty value switches a filter off, and clears the events of a hook. */
static void switch_programs_off(struct git *git)
{
    AUTO_BUF struct buf names = {0};

    if (git_ask(
            git,
            WORDS("config", "-z", "--name-only", "--get-regexp", "^filter\\.|^hook\\..*\\.event$"),
            &names) < 0)
        die("cannot list git's filters and hooks; try again");
    for (struct span rest = buf_span(&names), key; span_take_until(&rest, '\0', &key);) {
        AUTO_FREE char *setting = xformat("%.*s=", (int)key.len, (const char *)key.data);

        if (span_has(key, '='))
            die("git's setting %s cannot be switched off; rename that filter or hook", setting);
        git_add_options(git, WORDS("-c", setting));
    }
}

void prepare_git_to_write(struct repository *repository)
{
    allow_writing(repository, WORDS("rev-parse", "--git-dir"));
    allow_writing(repository, WORDS("rev-parse", "--git-common-dir"));
    allow_writing(repository, OBJECT_DIRECTORY);
    switch_programs_off(&repository->git);
    /* To write a sparse index, git looks for blobs that a partial clone lacks. It makes one again
     * later. */
    git_add_options(&repository->git, WORDS("-c", "index.sparse=false"));
}
