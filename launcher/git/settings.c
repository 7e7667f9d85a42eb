#include "launcher/git/settings.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/git/command.h"
#include "launcher/git/config.h"
#include "launcher/state/workspace.h"

#define MAX_IGNORES_MIB 1

/* Without these a commit made in a run would differ from one made outside. */
static const char *const copied_keys[] = {
    "author.email",        "author.name",       "committer.email",
    "committer.name",      "core.autocrlf",     "core.eol",
    "core.safecrlf",       "filter.lfs.clean",  "filter.lfs.process",
    "filter.lfs.required", "filter.lfs.smudge", "init.defaultbranch",
    "safe.directory",      "user.email",        "user.name",
};

void git_config_add(struct buf *config, struct span key, struct span value)
{
    const uint8_t *dot = memrchr(key.data, '.', key.len);
    struct span subsection = span_at(key.data, (size_t)(dot - key.data)), section;
    struct span name = span_at(dot + 1, key.len - subsection.len - 1);

    if (!span_take_until(&subsection, '.', &section))
        return;
    buf_format(config, "[%.*s", (int)section.len, (const char *)section.data);
    if (subsection.len)
        buf_format(config, " \"%.*s\"", (int)subsection.len, (const char *)subsection.data);
    buf_format(config, "]\n\t%.*s = \"", (int)name.len, (const char *)name.data);
    for (size_t i = 0; i < value.len; i++) {
        if (span_has(SPAN_LITERAL("\"\\\n"), value.data[i]))
            buf_add_byte(config, '\\');
        buf_add_byte(config, value.data[i] == '\n' ? 'n' : value.data[i]);
    }
    buf_add_str(config, "\"\n");
}

static void replace(char **text, struct span value)
{
    free(*text);
    *text = xmemdup(value.data, value.len);
}

static void take_entry(struct git_settings *settings, struct span key, struct span value,
                       char **ignores_path)
{
    if (span_is(key, "user.email"))
        replace(&settings->email, value);
    if (span_is(key, "core.excludesfile"))
        replace(ignores_path, value);
    FOR_EACH_IN_ARRAY(copied, copied_keys)
        if (span_is(key, *copied))
            git_config_add(&settings->config, key, value);
}

static bool exists_in(const char *directory, const char *name)
{
    AUTO_FREE char *path = path_join(directory, name);

    return access(path, F_OK) == 0;
}

/*
 * git knows includes and their conditions. Listing settings executes none of them, and those of the
 * repository, which a run can write, are dropped by their scope.
 */
static void ask_git(struct git_settings *settings, char **ignores_path)
{
    static const char *const arguments[] = {"config", "--list", "--show-scope", "-z", NULL};
    AUTO_BUF struct buf output = {0};
    AUTO_FREE char *failure = git_capture_or_explain(arguments, &output);
    struct span rest = buf_span(&output), scope;
    struct git_entry entry;

    if (failure) {
        note("warning: the run lacks your git identity, because 'git config --list' failed: %s",
             failure);
        return;
    }
    while (span_take_until(&rest, '\0', &scope) && git_config_next(&rest, &entry))
        if (span_is(scope, "global"))
            take_entry(settings, entry.key, entry.value, ignores_path);
}

static bool was_writable(const void *places, const char *canonical_path)
{
    AUTO_FREE char *workspace = earlier_workspace_around(places, canonical_path);

    return workspace != NULL;
}

/* The run gets a copy, so this must not become a way to read what the rules deny it. */
static int read_ignore_file(const char *path, const struct places *places, struct buf *out)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char name[PATH_MAX];
    int error = fd < 0 ? -errno : fd_name(fd, name);

    if (!error &&
        (belongs_to_enclos(places, span_str(name)) || crosses_link_in(path, was_writable, places)))
        return -EPERM;
    return error ?: read_all(fd, MAX_IGNORES_MIB * MIB, out);
}

static void read_ignores(struct git_settings *settings, const char *name,
                         const struct places *places)
{
    AUTO_FREE char *path = git_expand_path(name, places->home);

    /* A relative name means a file in the workspace, where a run could put a link to a secret. */
    int error = path[0] == '/' ? read_ignore_file(path, places, &settings->ignores) : 0;

    if (error)
        buf_truncate(&settings->ignores, 0);
    if (error == -EFBIG)
        note("warning: the run lacks your global git ignores: %s is larger than %d MiB", path,
             MAX_IGNORES_MIB);
    else if (error && error != -ENOENT && error != -ENOTDIR)
        note("warning: the run lacks your global git ignores: %s: %s", path,
             error == -EPERM ? "a run could have redirected it" : strerror(-error));
}

void git_settings_read(struct git_settings *settings, const struct places *places)
{
    AUTO_FREE char *xdg = xdg_directory("XDG_CONFIG_HOME", ".config");
    AUTO_FREE char *ignores_path = path_join(xdg, "git/ignore");

    *settings = (struct git_settings){0};
    if (git_is_installed() &&
        (getenv("GIT_CONFIG_GLOBAL") || exists_in(places->home, ".gitconfig") ||
         exists_in(xdg, "git/config")))
        ask_git(settings, &ignores_path);
    read_ignores(settings, ignores_path, places);
}
