#include "launcher/init/hook.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/attach/confine.h"

#define CHECK "enclos attach --check"

extern const char pre_push_hook[];

/* Such a directory belongs to a hook manager, or serves other projects too. */
static bool has_hooks_path(struct git *git)
{
    AUTO_BUF struct buf settings = {0};

    /* The last is always there: it keeps this git from running hooks. */
    return !git_ask(git, WORDS("config", "--get-all", "core.hooksPath"), &settings) &&
           span_has(buf_span(&settings), '\n');
}

char *propose_hook(struct init_plan *plan, struct repository *repository)
{
    AUTO_FREE char *directory = repository_path(repository, WORDS("rev-parse", "--git-common-dir"));
    AUTO_FREE char *path = path_join(directory, "hooks/pre-push");
    bool is_managed = has_hooks_path(&repository->git);
    AUTO_BUF struct buf text = {0};
    struct stat st;

    project_read(plan, path, &text);
    if (!is_managed && strstr(buf_str(&text), CHECK))
        return NULL;
    if (!is_managed && lstat(path, &st) < 0)
        return xstrdup(path);
    VEC_PUSH(&plan->steps, xstrdup("You have hooks of your own. To hear of runs that are not "
                                   "attached, add this line to pre-push: " CHECK " || true"));
    return NULL;
}

void write_hook(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int directory =
        make_directories(parent) ?: or_errno(open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC));
    int error = directory < 0 ? directory
                              : publish_file(directory, path_name(path), span_str(pre_push_hook),
                                             PUBLISH_EXECUTABLE);

    if (error)
        die("cannot write %s: %s", path, strerror(-error));
}
