#include "launcher/git/layout.h"

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/git/config.h"

#define MAX_POINTER_SIZE (8 * KIB)

int git_read_pointer(const char *file, const char *prefix, char **target)
{
    AUTO_BUF struct buf text = {0};
    int error = read_regular_file(file, MAX_POINTER_SIZE, &text);

    if (error || !span_starts(buf_span(&text), span_str(prefix)))
        return error ? error : -EBADMSG;
    while (text.len > strlen(prefix) && span_has(SPAN_LITERAL("\r\n"), text.data[text.len - 1]))
        buf_truncate(&text, text.len - 1);
    AUTO_FREE char *directory = path_parent(file);

    *target = path_from(directory, buf_str(&text) + strlen(prefix));
    return 0;
}

bool git_can_track(const char *path)
{
    return !strstr(path, "/.git/") && !str_ends(path, "/.git");
}

bool git_is_work_tree(const char *directory)
{
    AUTO_FREE char *dot_git = path_join(directory, ".git");

    return access(dot_git, F_OK) == 0;
}

char *git_work_tree_around(const char *path)
{
    AUTO_FREE char *directory = xstrdup(path);
    struct stat st;

    do {
        AUTO_FREE char *entry = path_join(directory, ".git");

        if (lstat(entry, &st) == 0)
            return xstrdup(directory);
    } while (path_climb(directory));
    return NULL;
}

static char *pointer_in(const char *directory, const char *name, const char *prefix)
{
    AUTO_FREE char *file = path_join(directory, name), *target = NULL;

    return git_read_pointer(file, prefix, &target) ? NULL : realpath(target, NULL);
}

/* Its own directory must be where git puts it, or a run could make one up in its workspace. */
static bool is_worktree_of(const char *common, const char *own, const char *workspace)
{
    AUTO_FREE char *expected = xformat("%s/worktrees/%s", common, path_name(own));
    AUTO_FREE char *back = pointer_in(own, "gitdir", ""), *gitfile = path_join(workspace, ".git");

    return strcmp(own, expected) == 0 && back && strcmp(back, gitfile) == 0;
}

static bool file_names_work_tree(const char *own, const char *name, const char *workspace)
{
    AUTO_FREE char *path = path_join(own, name);
    AUTO_BUF struct buf text = {0};
    struct span listing;
    bool names_it = false;

    if (read_regular_file(path, MAX_CONFIG_SIZE, &text) ||
        git_config_list(buf_span(&text), &listing))
        return false;
    for (struct git_entry entry; git_config_next(&listing, &entry);) {
        if (!span_is(entry.key, "core.worktree"))
            continue;
        AUTO_FREE char *value = xmemdup(entry.value.data, entry.value.len);
        AUTO_FREE char *named = path_from(own, value), *work_tree = realpath(named, NULL);

        names_it = work_tree && strcmp(work_tree, workspace) == 0;
    }
    return names_it;
}

static bool is_submodule_of(const char *own, const char *workspace)
{
    AUTO_FREE char *config = path_join(own, "config");
    struct stat st;

    return lstat(config, &st) == 0 && S_ISREG(st.st_mode) &&
           (file_names_work_tree(own, "config", workspace) ||
            file_names_work_tree(own, "config.worktree", workspace));
}

char *git_own_directory(const char *work_tree)
{
    AUTO_FREE char *plain = path_join(work_tree, ".git");

    return pointer_in(work_tree, ".git", GITFILE_PREFIX) ?: realpath(plain, NULL);
}

char *git_common_directory(const char *work_tree)
{
    AUTO_FREE char *own = git_own_directory(work_tree);

    return own ? pointer_in(own, "commondir", "") ?: xstrdup(own) : NULL;
}

char *git_directory_outside(const char *workspace)
{
    AUTO_FREE char *own = pointer_in(workspace, ".git", GITFILE_PREFIX);
    AUTO_FREE char *common = own ? pointer_in(own, "commondir", "") : NULL;
    const char *needed = common ? common : own;

    if (!needed || path_within(span_str(needed), workspace))
        return NULL;
    if (common ? is_worktree_of(common, own, workspace) : is_submodule_of(own, workspace))
        return xstrdup(needed);
    return NULL;
}
