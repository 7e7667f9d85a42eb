#include "launcher/git/command.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "common/subprocess.h"
#include "landlock/landlock.h"

#define TIMEOUT_MS 5000

static const char *find_git(void)
{
    static const char *const candidates[] = {"/usr/bin/git", "/usr/local/bin/git", "/bin/git"};

    FOR_EACH_IN_ARRAY(git, candidates)
        if (access(*git, X_OK) == 0)
            return *git;
    return NULL;
}

bool git_is_installed(void)
{
    return find_git() != NULL;
}

static int read_only_ruleset(void)
{
    static const struct {
        const char *path;
        uint64_t rights;
    } grants[] = {
        {"/", FS_READ_FILE | FS_READ_DIR},
        {"/dev/null", FS_WRITE_FILE},
        {"/usr", FS_EXECUTE},
        {"/bin", FS_EXECUTE},
        {"/lib", FS_EXECUTE},
        {"/lib64", FS_EXECUTE},
    };
    struct landlock kernel;
    int error = landlock_probe(&kernel);
    AUTO_CLOSE int ruleset = error ? error : landlock_ruleset(&kernel);

    FOR_EACH_IN_ARRAY(grant, grants) {
        AUTO_CLOSE int fd = ruleset < 0 ? -1 : open(grant->path, O_PATH | O_CLOEXEC);

        if (fd >= 0 && !error)
            error = landlock_allow(&kernel, ruleset, fd, grant->rights);
    }
    return error ? error : ruleset < 0 ? ruleset : take_fd(&ruleset);
}

/* Started from a hook, Enclos inherits variables that point git to another repository. */
static bool passes_on(const char *variable)
{
    return strncmp(variable, "GIT_", 4) != 0 || strncmp(variable, "GIT_CONFIG_", 11) == 0;
}

int git_capture(const char *const arguments[], struct span input, struct buf *out)
{
    const char *const start[] = {find_git(),        "--no-pager", "--literal-pathspecs", "-c",
                                 "core.fsmonitor=", "-c",         "protocol.allow=never"};
    AUTO_CLOSE int ruleset = start[0] ? read_only_ruleset() : -ENOENT;
    AUTO_STRINGS strings argv = {0}, environment = {0};

    if (ruleset < 0)
        return ruleset;
    FOR_EACH_IN_ARRAY(word, start)
        VEC_PUSH(&argv, xstrdup(*word));
    for (; *arguments; arguments++)
        VEC_PUSH(&argv, xstrdup(*arguments));
    for (char **variable = environ; *variable; variable++)
        if (passes_on(*variable))
            VEC_PUSH(&environment, xstrdup(*variable));
    VEC_PUSH(&argv, NULL);
    VEC_PUSH(&environment, xstrdup("GIT_NO_LAZY_FETCH=1"));
    VEC_PUSH(&environment, NULL);
    return capture_output(&(struct subprocess){argv.at, environment.at, input, landlock_enter,
                                               ruleset, TIMEOUT_MS, MAX_GIT_OUTPUT},
                          out);
}

void git_list_tracked(const char *work_tree, const char *path, strings *files)
{
    const char *const arguments[] = {"-C",   work_tree, "ls-tree", "-rz", "--name-only",
                                     "HEAD", "--",      path,      NULL};
    AUTO_BUF struct buf output = {0};

    if (git_capture(arguments, SPAN_LITERAL(""), &output))
        return;
    for (struct span rest = buf_span(&output), name; span_take_until(&rest, '\0', &name);)
        VEC_PUSH(files, xformat("%s/%.*s", work_tree, (int)name.len, (const char *)name.data));
}
