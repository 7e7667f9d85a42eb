#include "launcher/state/places.h"

#include <sys/stat.h>

#include "audit/digest.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/path.h"

#define FEWEST_GENERATED_DIGITS 16

static char *own_directory(const char *variable, const char *fallback)
{
    AUTO_FREE char *base = xdg_directory(variable, fallback);

    return path_join(base, "enclos");
}

void places_find(struct places *places)
{
    AUTO_FREE char *home = user_home();

    if (!home)
        die("there is no home directory to keep the key and logs in; set HOME to an absolute path");
    places->home = realpath(home, NULL) ?: xstrdup(home);
    places->config = own_directory("XDG_CONFIG_HOME", ".config");
    places->state = own_directory("XDG_STATE_HOME", ".local/state");
    places->logs = path_join(places->state, "logs");
    places->pins = path_join(places->state, "pins");
    places->approvals = path_join(places->state, "approvals");
}

const char *advice_on_space(int error)
{
    if (error == -ENOSPC || error == -EDQUOT)
        return "; free some space, as 'enclos prune' can";
    return error == -EFBIG ? "; raise 'ulimit -f'" : "";
}

void place_create(char **directory)
{
    AUTO_FREE char *name = *directory;
    int error = make_directories(name);

    *directory = error ? NULL : realpath(name, NULL);
    if (*advice_on_space(error))
        die("cannot create %s: %s%s", name, strerror(-error), advice_on_space(error));
    if (!*directory)
        die("cannot create %s: %s; HOME, XDG_CONFIG_HOME and XDG_STATE_HOME say where Enclos "
            "keeps its files",
            name, strerror(error ? -error : errno));
}

bool belongs_to_enclos(const struct places *places, struct span canonical_path)
{
    return path_within(canonical_path, places->config) ||
           path_within(canonical_path, places->state);
}

char *private_home_of(const struct places *places, const char *workspace)
{
    AUTO_FREE char *name = state_name(workspace);

    return xformat("%s/homes/%s", places->state, name);
}

char *private_state_of(const struct places *places, const char *workspace, const char *variable)
{
    AUTO_FREE char *name = state_name(workspace);

    return xformat("%s/states/%s/%s", places->state, name, variable);
}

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

char *state_name(const char *path)
{
    struct digest hash = DIGEST(span_str(path));

    return xformat("%.32s", digest_hex(&hash).text);
}

bool is_generated_name(const char *name)
{
    size_t digits = strspn(name, "0123456789abcdef");

    return digits >= FEWEST_GENERATED_DIGITS && !name[digits];
}
