#include "launcher/git/settings.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/git/command.h"
#include "launcher/git/config.h"
#include "launcher/git/layout.h"
#include "launcher/state/workspace.h"

#define MAX_IGNORES_MIB 1

/* Without these a commit or a branch made in a run would differ from one made outside. */
static const char *const copied_keys[] = {
    "author.email",
    "author.name",
    "committer.email",
    "committer.name",
    "core.autocrlf",
    "core.eol",
    "core.safecrlf",
    "filter.lfs.clean",
    "filter.lfs.process",
    "filter.lfs.required",
    "filter.lfs.smudge",
    "init.defaultbranch",
    "safe.directory",
    "user.email",
    "user.name",
    "branch.autosetupmerge",
    "branch.autosetuprebase",
    "protocol.file.allow",
    "pull.ff",
    "pull.rebase",
    "push.autosetupremote",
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

static void note_signing(struct git_settings *settings, struct git_entry entry, bool is_global)
{
    bool is_commit = span_is(entry.key, "commit.gpgsign");

    if (is_commit || span_is(entry.key, "tag.gpgsign") ||
        span_is(entry.key, "tag.forcesignannotated")) {
        *(is_commit ? &settings->signs_commits : &settings->signs_tags) =
            git_value_is_true(entry.value);
        settings->run_signs |= !is_global && git_value_is_true(entry.value);
    }
    if (span_is(entry.key, "user.email") || span_is(entry.key, "committer.email"))
        replace(&settings->committer, entry.value);
    if (!is_global && span_is(entry.key, "gpg.format"))
        settings->signs_with_ssh = span_is(entry.value, "ssh");
    if (!is_global && span_is(entry.key, "user.signingkey"))
        replace(&settings->signing_key, entry.value);
}

struct listed_entry {
    struct span scope, origin;
    struct git_entry entry;
};

static bool take_listed(struct span *rest, struct listed_entry *listed)
{
    return span_take_until(rest, '\0', &listed->scope) &&
           span_take_until(rest, '\0', &listed->origin) && git_config_next(rest, &listed->entry);
}

/* The entries of an include whose condition holds come right after it. */
static void note_include(struct git_settings *settings, struct listed_entry listed,
                         struct span rest, const struct places *places, const char *workspace)
{
    struct listed_entry next;
    bool applies = span_is(listed.entry.key, "include.path") ||
                   (git_key_matches(listed.entry.key, "includeif.*.path") &&
                    take_listed(&rest, &next) && !span_equal(next.origin, listed.origin));

    if (!applies || !span_skip(&listed.origin, SPAN_LITERAL("file:")))
        return;
    AUTO_FREE char *origin = xmemdup(listed.origin.data, listed.origin.len);
    AUTO_FREE char *file = path_from(workspace, origin), *directory = path_parent(file);
    AUTO_FREE char *value = xmemdup(listed.entry.value.data, listed.entry.value.len);
    AUTO_FREE char *name = git_expand_path(value, places->home);
    strings *list = strncmp(value, "~/", 2) == 0 ? &settings->home_includes : &settings->includes;

    VEC_PUSH(list, path_from(directory, name));
}

/*
 * git knows includes and their conditions. Listing settings executes none of them, and those of the
 * repository, which a run can write, are not copied.
 */
static void ask_git(struct git_settings *settings, char **ignores_path, const struct places *places,
                    const char *workspace)
{
    AUTO_BUF struct buf output = {0};
    AUTO_FREE char *failure = git_capture_or_explain(
        WORDS("-C", workspace ?: ".", "config", "--list", "--show-scope", "--show-origin", "-z"),
        &output);
    struct span rest = buf_span(&output);

    if (failure) {
        note("warning: the run lacks your git identity, because 'git config --list' failed: %s",
             failure);
        return;
    }
    for (struct listed_entry listed; take_listed(&rest, &listed);) {
        bool is_global = span_is(listed.scope, "global");

        note_signing(settings, listed.entry, is_global || span_is(listed.scope, "command"));
        if (is_global)
            take_entry(settings, listed.entry.key, listed.entry.value, ignores_path);
        if (workspace && (span_is(listed.scope, "local") || span_is(listed.scope, "worktree")))
            note_include(settings, listed, rest, places, workspace);
    }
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

void git_settings_read(struct git_settings *settings, const struct places *places,
                       const char *workspace)
{
    AUTO_FREE char *xdg = xdg_directory("XDG_CONFIG_HOME", ".config");
    AUTO_FREE char *ignores_path = path_join(xdg, "git/ignore");

    *settings = (struct git_settings){0};
    if (git_is_installed() &&
        (getenv("GIT_CONFIG_GLOBAL") || exists_in(places->home, ".gitconfig") ||
         exists_in(xdg, "git/config") || (workspace && git_is_work_tree(workspace))))
        ask_git(settings, &ignores_path, places, workspace);
    read_ignores(settings, ignores_path, places);
}
