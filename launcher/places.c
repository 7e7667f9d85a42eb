#include "launcher/places.h"

#include <sys/stat.h>

#include "audit/digest.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/path.h"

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
}

void place_create(char **directory)
{
    AUTO_FREE char *name = *directory;
    int error = make_directories(name);

    *directory = error ? NULL : realpath(name, NULL);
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

char *find_workspace(void)
{
    char *current = getcwd(NULL, 0);
    struct stat st;

    if (!current || stat(current, &st) < 0)
        die("cannot find the current directory: %m; change to your project's directory");
    AUTO_FREE char *directory = xstrdup(current);

    while (!is_top_of_work_tree(directory, st.st_uid)) {
        if (strcmp(directory, "/") == 0)
            return current;
        AUTO_FREE char *child = directory;

        directory = path_parent(child);
    }
    free(current);
    return xstrdup(directory);
}

char *state_name(const char *path)
{
    struct digest hash = DIGEST(span_str(path));

    return xformat("%.32s", digest_hex(&hash).text);
}
