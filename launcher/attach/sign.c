#include "launcher/attach/sign.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/attach/confine.h"
#include "launcher/git/config.h"

static bool names_a_program(struct span key)
{
    return git_key_matches(key, "gpg*.program") || git_key_matches(key, "gpg.*command");
}

/* git takes a relative name from the top of the work tree. Returns the setting, or NULL. */
static char *find_key_file(struct repository *repository, struct span value)
{
    AUTO_FREE char *top = repository_top(repository), *name = xmemdup(value.data, value.len);
    AUTO_FREE char *path = path_from(top, name);

    return *name && access(path, F_OK) == 0 ? xformat("user.signingkey=%s", path) : NULL;
}

/* By value, since the user's own settings may depend on where the repository is. */
static void copy_settings(struct git *signer, struct repository *repository)
{
    AUTO_BUF struct buf listing = {0};
    int result = git_ask(&repository->git,
                         WORDS("config", "-z", "--show-scope", "--get-regexp",
                               "^(user|author|committer|gpg|i18n)\\."),
                         &listing);
    struct span rest = buf_span(&listing), scope;

    repository_check(repository, result < 0 ? result : 0, "read git's settings");
    for (struct git_entry entry;
         span_take_until(&rest, '\0', &scope) && git_config_next(&rest, &entry);) {
        AUTO_FREE char *setting =
            xformat("%.*s=%.*s", (int)entry.key.len, (const char *)entry.key.data,
                    (int)entry.value.len, (const char *)entry.value.data);
        AUTO_FREE char *key_file =
            span_is(entry.key, "user.signingkey") ? find_key_file(repository, entry.value) : NULL;

        if (key_file)
            git_add_options(signer, WORDS("-c", key_file));
        else if (names_a_program(entry.key) &&
                 (span_is(scope, "local") || span_is(scope, "worktree")))
            note("warning: the repository's own %s is not used; set it with 'git config --global'",
                 setting);
        else if (!span_has(entry.key, '='))
            git_add_options(signer, WORDS("-c", setting));
    }
}

struct git_id commit_and_sign(struct repository *repository, const char *const words[],
                              size_t id_length)
{
    AUTO_FREE char *objects = repository_path(repository, OBJECT_DIRECTORY);
    AUTO_FREE char *own = xformat("GIT_DIR=%s/signing", repository->scratch);
    AUTO_FREE char *shared = xformat("GIT_OBJECT_DIRECTORY=%s", objects);
    const char *format = id_length == SHA1_HEX ? "--object-format=sha1" : "--object-format=sha256";
    struct git signer = {.limits = repository->plain.limits};
    AUTO_BUF struct buf output = {0};
    struct git_id commit = {0};

    git_inherit_variables(&signer);
    git_add_variables(&signer, WORDS(own));
    git_add_options(&signer, WORDS("-C", repository->scratch));
    int result = git_ask(&signer, WORDS("init", "--bare", "--template=", format), &output);

    git_add_variables(&signer, WORDS(shared));
    copy_settings(&signer, repository);
    result = result ?: git_ask_id(&signer, words, &commit);
    if (result)
        die("cannot commit: %s", git_failure(&signer, result));
    git_free(&signer);
    return commit;
}
