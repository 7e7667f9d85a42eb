#include "launcher/git/keys.h"

#include "launcher/git/url.h"

/* clang-format off */
static const char *const free_keys[] = {
    "advice.*", "am.threeway", "apply.whitespace", "author.email", "author.name", "blame.date",
    "branch.*", "checkout.defaultremote", "color.*", "column.*", "commit.cleanup", "commit.gpgsign",
    "commit.verbose", "committer.email", "committer.name", "core.abbrev", "core.autocrlf",
    "core.commentchar", "core.compression", "core.eol", "core.filemode", "core.ignorecase",
    "core.logallrefupdates", "core.longpaths", "core.precomposeunicode", "core.preloadindex",
    "core.quotepath", "core.repositoryformatversion", "core.safecrlf", "core.sparsecheckout",
    "core.sparsecheckoutcone", "core.symlinks", "core.untrackedcache", "core.whitespace",
    "diff.algorithm", "diff.colormoved", "diff.context", "diff.mnemonicprefix", "diff.noprefix",
    "diff.renamelimit", "diff.renames", "diff.submodule", "extensions.relativeworktrees",
    "extensions.worktreeconfig", "fetch.parallel", "fetch.prune", "fetch.prunetags", "gc.auto",
    "grep.linenumber", "grep.patterntype", "gui.geometry", "gui.wmstate", "http.postbuffer",
    "index.sparse", "init.defaultbranch", "lfs.*.access", "lfs.*.locksverify",
    "lfs.repositoryformatversion", "log.abbrevcommit", "log.date", "log.decorate", "log.follow",
    "maintenance.auto", "merge.conflictstyle", "merge.ff", "merge.log", "merge.renamelimit",
    "pull.ff", "pull.rebase", "push.autosetupremote", "push.default", "push.followtags",
    "rebase.autosquash", "rebase.autostash", "rebase.updaterefs", "remote.*.fetch",
    "remote.*.followremotehead", "remote.*.gh-resolved", "remote.*.mirror", "remote.*.prune",
    "remote.*.push", "remote.*.pushurl", "remote.*.tagopt", "remote.*.url", "rerere.autoupdate",
    "rerere.enabled", "status.branch", "status.short", "status.showuntrackedfiles",
    "submodule.*.active", "submodule.*.branch", "submodule.*.ignore", "submodule.*.update",
    "submodule.*.url", "submodule.active", "submodule.recurse", "tag.gpgsign", "tag.sort",
    "user.email", "user.name", "user.signingkey", "user.useconfigonly",
};

/* With a promisor remote, any command may fetch. */
static const char *const personal_keys[] = {
    "core.bare", "extensions.*", "maintenance.strategy", "remote.*.partialclonefilter",
    "remote.*.promisor", "remote.pushdefault",
};
/* clang-format on */

static bool has_only(struct span value, const char *known_words)
{
    for (struct span word; span_take_word(&value, &word);) {
        AUTO_BUF struct buf spaced = {0};

        buf_add_byte(&spaced, ' ');
        buf_add(&spaced, word);
        buf_add_byte(&spaced, ' ');
        if (!span_contains(span_str(known_words), buf_span(&spaced)))
            return false;
    }
    return true;
}

/* "!COMMAND" is the other kind. */
static bool is_update_mode(struct span value)
{
    return has_only(value, " checkout merge none rebase ");
}

/* A strategy is a program. */
static bool are_plain_merge_options(struct span value)
{
    return has_only(value, " --commit --edit --ff --ff-only --log --no-commit --no-edit --no-ff "
                           "--no-log --no-squash --no-stat --signoff --squash --stat ");
}

/* Where git expects the name of a remote, it also takes a URL. */
static const struct {
    const char *pattern;
    bool (*is_harmless)(struct span value);
} value_checks[] = {
    {"branch.*.mergeoptions", are_plain_merge_options},
    {"branch.*.pushremote", git_url_is_plain},
    {"branch.*.remote", git_url_is_plain},
    {"remote.*.pushurl", git_url_is_plain},
    {"remote.*.url", git_url_is_plain},
    {"remote.pushdefault", git_url_is_plain},
    {"submodule.*.update", is_update_mode},
    {"submodule.*.url", git_url_is_plain},
};

enum git_key_class git_key_class(struct span key)
{
    FOR_EACH_IN_ARRAY(pattern, free_keys)
        if (git_key_matches(key, *pattern))
            return GIT_KEY_FREE;
    FOR_EACH_IN_ARRAY(pattern, personal_keys)
        if (git_key_matches(key, *pattern))
            return GIT_KEY_PERSONAL;
    return GIT_KEY_UNKNOWN;
}

enum git_key_class git_entry_class(struct git_entry entry)
{
    FOR_EACH_IN_ARRAY(check, value_checks)
        if (git_key_matches(entry.key, check->pattern) && !check->is_harmless(entry.value))
            return GIT_KEY_UNKNOWN;
    return git_key_class(entry.key);
}

void git_add_key_name(struct buf *out, struct span key)
{
    const uint8_t *first = memchr(key.data, '.', key.len), *last = memrchr(key.data, '.', key.len);

    if (first == last || !span_has(key, ':')) {
        buf_add(out, key);
        return;
    }
    buf_add(out, span_at(key.data, (size_t)(first - key.data)));
    buf_add_str(out, ".*");
    buf_add(out, span_at(last, key.len - (size_t)(last - key.data)));
}
