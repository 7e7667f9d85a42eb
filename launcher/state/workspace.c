#include "launcher/state/workspace.h"

#include <sys/stat.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"

static bool was_workspace(const struct places *places, const char *directory)
{
    AUTO_FREE char *home = private_home_of(places, directory);

    return access(home, F_OK) == 0;
}

char *earlier_workspace_around(const struct places *places, const char *canonical_path)
{
    char *directory = xstrdup(canonical_path);

    while (!was_workspace(places, directory)) {
        if (!path_climb(directory)) {
            free(directory);
            return NULL;
        }
    }
    return directory;
}

/*
 * git is not asked: it would act on configuration that an earlier run could write. A repository
 * that someone else put in a shared ancestor such as /tmp must not widen the workspace.
 */
static bool is_top_of_work_tree(const char *directory, uid_t owner)
{
    AUTO_FREE char *git = path_join(directory, ".git");
    AUTO_FREE char *head = path_join(git, "HEAD");
    struct stat st;

    if (stat(git, &st) < 0 || (st.st_uid != geteuid() && st.st_uid != owner))
        return false;
    return S_ISREG(st.st_mode) || lstat(head, &st) == 0;
}

static char *top_of_work_tree(const char *current)
{
    AUTO_FREE char *directory = xstrdup(current);
    struct stat st;
    uid_t owner = stat(current, &st) == 0 ? st.st_uid : geteuid();

    do {
        if (is_top_of_work_tree(directory, owner))
            return xstrdup(directory);
    } while (path_climb(directory));
    return NULL;
}

char *find_workspace(const struct places *places)
{
    AUTO_FREE char *current = getcwd(NULL, 0);

    if (!current)
        die("cannot find the current directory: %m; change to your project's directory");
    AUTO_FREE char *top = top_of_work_tree(current);
    AUTO_FREE char *earlier = top ? earlier_workspace_around(places, current) : NULL;

    /* A run that damaged its own .git must not win the repository around it for the next run. */
    if (!earlier || strlen(earlier) <= strlen(top))
        return xstrdup(top ?: current);
    AUTO_FREE char *home = private_home_of(places, earlier);

    note("warning: the workspace stays %s, as in earlier runs; to widen it to %s, remove %s",
         earlier, top, home);
    return xstrdup(earlier);
}
