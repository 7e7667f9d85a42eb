#include "launcher/changes/jail.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sched.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/kernel/seccomp.h"
#include "launcher/state/lease.h"

#define MAX_LISTING (512 * MIB)
#define NAMESPACES \
    (CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUSER | \
     CLONE_NEWUTS)

/* Landlock judges those that take a path. The rest fail with ENOSYS. */
static const char allowed_calls[] =
    "access arch_prctl brk chdir clock_getres clock_gettime clock_nanosleep close close_range dup "
    "dup2 dup3 epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 execve exit exit_group "
    "faccessat faccessat2 fadvise64 fchdir fdatasync fork fstat fstatfs fsync ftruncate futex "
    "getcwd getdents64 getegid geteuid getgid getgroups getpgrp getpid getppid getrandom getresgid "
    "getresuid getrlimit getrusage gettid gettimeofday getuid link linkat lseek lstat madvise "
    "mkdir mkdirat mmap mprotect mremap munmap nanosleep newfstatat pipe pipe2 poll ppoll pread64 "
    "pselect6 pwrite64 read readlink readlinkat readv rename renameat renameat2 restart_syscall "
    "rmdir rseq rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend sched_getaffinity "
    "sched_yield select set_robust_list set_tid_address sigaltstack stat statfs statx sysinfo "
    "umask uname unlink unlinkat vfork wait4 waitid write writev";

/* Landlock does not judge these, and filters make them on their temporary files. */
static const char ignored_calls[] = "chmod fchmod fchmodat utimensat";

static const struct limited_call limited_calls[] = {
    /* ABI 2 would let O_TRUNC empty a file that is opened for reading. */
    {"open", 1, O_TRUNC, 0},
    {"open", 1, O_ACCMODE, O_WRONLY},
    {"open", 1, O_ACCMODE, O_RDWR},
    {"openat", 2, O_TRUNC, 0},
    {"openat", 2, O_ACCMODE, O_WRONLY},
    {"openat", 2, O_ACCMODE, O_RDWR},
    {"fcntl", 1, ~UINT64_C(7), 0}, /* up to F_SETLKW; the next ones aim signals */
    {"fcntl", 1, UINT64_MAX, F_DUPFD_CLOEXEC},
    {"clone", 0, NAMESPACES | CLONE_PARENT, 0},
    {"prlimit64", 0, UINT64_MAX, 0},
};

/* Positions among git's options; see describe_git(). */
enum {
    DIRECTORY_OPTION = 1,
    WORK_TREE_OPTION = 3
};

static struct buf filter_program;

static int compile_filter(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int error = filter ? filter_add_named(filter, SCMP_ACT_ALLOW, allowed_calls) : -ENOMEM;

    error = error ?: filter_add_named(filter, SCMP_ACT_ERRNO(0), ignored_calls);
    error = error ?: filter_add_named(filter, SCMP_ACT_ERRNO(ENOTTY), "ioctl");
    FOR_EACH_IN_ARRAY(call, limited_calls)
        error = error ?: filter_allow_limited(filter, call);
    error = error ?: filter_export(filter, &filter_program);
    seccomp_release(filter);
    return error;
}

static int enter(int ruleset)
{
    return landlock_enter(ruleset) ?: filter_enter_helper(buf_span(&filter_program));
}

struct granting {
    const struct landlock *kernel;
    int ruleset;
    strings hidden; /* the paths to leave out */
};

static bool meets_hidden(const struct granting *granting, const char *path)
{
    FOR_EACH(hidden, &granting->hidden)
        if (path_within(span_str(*hidden), path) || path_within(span_str(path), *hidden))
            return true;
    return false;
}

/* Landlock cannot subtract, so beside a hidden path each entry gets a rule of its own. */
static int allow_around(const struct granting *granting, const char *path, uint64_t rights)
{
    AUTO_CLOSE int fd = open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
    AUTO_STRINGS strings names = {0};

    if (fd < 0 || !meets_hidden(granting, path))
        return fd < 0 ? 0 : landlock_allow(granting->kernel, granting->ruleset, fd, rights);
    FOR_EACH(hidden, &granting->hidden)
        if (path_within(span_str(path), *hidden))
            return 0;
    if (list_directory(fd, ".", &names))
        return 0;
    int error = landlock_allow(granting->kernel, granting->ruleset, fd, FS_READ_DIR);

    FOR_EACH(name, &names) {
        AUTO_FREE char *entry = path_join(path, *name);

        error = error ?: allow_around(granting, entry, rights);
    }
    return error;
}

static int allow(const struct granting *granting, const char *path, uint64_t rights)
{
    AUTO_FREE char *canonical = granting->hidden.len ? realpath(path, NULL) : NULL;

    return canonical ? allow_around(granting, canonical, rights)
                     : landlock_allow_path(granting->kernel, granting->ruleset, path, rights);
}

static int add_needs(const struct jail *jail, const struct granting *granting)
{
    static const char *const programs[] = {"/usr", "/bin", "/lib", "/lib64"};
    int error = allow(granting, jail->scratch, access_rights(ENCLOG__ACCESS__WRITE));

    error = error ?: allow(granting, "/dev/null", FS_READ | FS_WRITE_FILE);
    error = error ?: allow(granting, "/dev/urandom", FS_READ);
    error = error ?: allow(granting, "/etc", FS_READ);
    FOR_EACH_IN_ARRAY(directory, programs)
        error = error ?: allow(granting, *directory, FS_READ | FS_EXECUTE);
    return error ?: allow(granting, jail->workspace, FS_READ);
}

int jail_add_needs(const struct jail *jail, int ruleset)
{
    return add_needs(jail, &(struct granting){jail->kernel, .ruleset = ruleset});
}

static int allow_rule(const struct granting *granting, const struct rule *rule)
{
    uint64_t rights = rule->rights & (FS_READ | FS_EXECUTE);

    if (rule->is_private || rule->is_inherited || rule->access == ENCLOG__ACCESS__STREAM)
        return 0;
    return meets_hidden(granting, rule->path)
               ? allow_around(granting, rule->path, rights)
               : landlock_allow(granting->kernel, granting->ruleset, rule->fd, rights);
}

/* The work tree may be inside a directory that the run has made in /tmp. */
static int allow_own_entry(const struct jail *jail, const struct granting *granting)
{
    FOR_EACH(dir, &jail->rules->shared) {
        size_t prefix = strlen((*dir)->path) + 1;

        if (!path_within(span_str(jail->work_tree), (*dir)->path) ||
            strlen(jail->work_tree) <= prefix)
            continue;
        int length = (int)(prefix + strcspn(jail->work_tree + prefix, "/"));
        AUTO_FREE char *entry = xformat("%.*s", length, jail->work_tree);
        AUTO_CLOSE int fd = open(entry, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct rule rule = {.path = entry, .fd = fd, .rights = FS_READ};

        if (fd >= 0 && shared_dir_owns(*dir, fd, "") == OWN_SPARE)
            return allow_rule(granting, &rule);
    }
    return 0;
}

/* After a failure there is no ruleset, and git does not start. */
static int grant(struct jail *jail)
{
    struct granting granting = {jail->kernel, .ruleset = landlock_ruleset(jail->kernel)};

    hidden_paths(jail->rules->hidden, &granting.hidden);
    int error = granting.ruleset < 0 ? granting.ruleset : add_needs(jail, &granting);

    FOR_EACH(rule, &jail->rules->list)
        error = error ?: allow_rule(&granting, rule);
    FOR_EACH(directory, &jail->shown)
        error = error ?: allow(&granting, *directory, FS_READ);
    error = error ?: allow_own_entry(jail, &granting);
    if (error || jail->may_show_hidden)
        close_fd(&granting.ruleset);
    close_fd(&jail->ruleset);
    jail->git.limits.argument = jail->ruleset = granting.ruleset;
    strings_free(&granting.hidden);
    return error;
}

int jail_show(struct jail *jail, const char *directory)
{
    VEC_PUSH(&jail->shown, xstrdup(directory));
    return jail->rules->hidden
               ? grant(jail)
               : landlock_allow_path(jail->kernel, jail->ruleset, directory, FS_READ);
}

/* The scratch directory is git's home, with the settings that the run was given. */
static int furnish(const char *scratch, const struct git_settings *settings)
{
    AUTO_CLOSE int home = or_errno(open(scratch, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_BUF struct buf config = {0};

    buf_add(&config, buf_span(&settings->config));
    git_config_add(&config, SPAN_LITERAL("core.excludesfile"), SPAN_LITERAL("~/ignores"));
    if (home < 0)
        return home;
    return publish_file(home, ".gitconfig", buf_span(&config), PUBLISH_REPLACE)
               ?: publish_file(home, "ignores", buf_span(&settings->ignores), PUBLISH_REPLACE);
}

static void describe_git(struct jail *jail)
{
    static const char *const settings[] = {
        "core.hooksPath=/dev/null", "core.ignoreStat=false",     "core.safecrlf=false",
        "core.sharedRepository=0",  "core.sparseCheckout=false", "core.splitIndex=false",
    };
    AUTO_FREE char *home = xformat("HOME=%s", jail->scratch);
    AUTO_FREE char *temporary = xformat("TMPDIR=%s", jail->scratch);
    AUTO_FREE char *lfs = xformat("lfs.storage=%s/lfs", jail->scratch);

    git_add_variables(&jail->git, WORDS("PATH=/usr/local/bin:/usr/bin:/bin", home, temporary));
    git_add_options(&jail->git,
                    WORDS("-C", jail->work_tree, "--git-dir=.git", "--work-tree=.", "-c", lfs));
    FOR_EACH_IN_ARRAY(setting, settings)
        git_add_options(&jail->git, WORDS("-c", *setting));
    jail->git.limits = (struct subprocess){.prepare = enter,
                                           .timeout_ms = 1000 * SNAPSHOT_SECONDS,
                                           .limit = MAX_LISTING,
                                           .own_group = true};
}

int jail_open(struct jail *jail, const struct setup *setup, const struct landlock *kernel,
              const struct git_settings *settings)
{
    AUTO_FREE char *scratch = path_join(lease_directory(), "snapshot-XXXXXX");

    *jail = (struct jail){.kernel = kernel,
                          .rules = &setup->rules,
                          .workspace = setup->workspace,
                          .work_tree = setup->workspace,
                          .ruleset = -1};
    if (!mkdtemp(scratch))
        return -errno;
    jail->scratch = xstrdup(scratch);
    describe_git(jail);
    int error = filter_program.len ? 0 : compile_filter();

    return error ?: furnish(scratch, settings) ?: grant(jail);
}

static void set_option(struct jail *jail, size_t position, char *value)
{
    free(jail->git.options.at[position]);
    jail->git.options.at[position] = value;
}

void jail_use_work_tree(struct jail *jail, const char *path)
{
    if (strcmp(path, jail->work_tree) != 0)
        git_cancel_ahead(&jail->git);
    jail->work_tree = path;
    set_option(jail, DIRECTORY_OPTION, xstrdup(path));
    /* What has appeared beside a hidden path has no rule yet. */
    if (jail->rules->hidden)
        grant(jail);
    else
        allow_own_entry(jail, &(struct granting){jail->kernel, .ruleset = jail->ruleset});
}

void jail_use_index(struct jail *jail, const char *path)
{
    strings *environment = &jail->git.environment;

    if (path)
        VEC_PUSH(environment, xformat("GIT_INDEX_FILE=%s", path));
    else
        free(environment->at[--environment->len]);
}

void jail_use_copy(struct jail *jail, const char *path)
{
    set_option(jail, WORK_TREE_OPTION, xformat("--work-tree=%s", path ?: "."));
}

bool is_own_file(const struct jail *jail, struct span path)
{
    AUTO_BUF struct buf whole = {0};

    buf_format(&whole, "%s/", jail->work_tree);
    buf_add(&whole, path);
    return is_in_temporary(buf_span(&whole));
}

void jail_close(struct jail *jail)
{
    git_free(&jail->git);
    int error = jail->scratch ? remove_tree(jail->scratch) : 0;

    if (error)
        note("warning: cannot remove %s: %s", jail->scratch, strerror(-error));
    close_fd(&jail->ruleset);
    strings_free(&jail->shown);
    free(jail->scratch);
}
