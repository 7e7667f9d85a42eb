#include "launcher/ledger/address.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/git/command.h"
#include "launcher/git/layout.h"
#include "launcher/git/url.h"
#include "launcher/policy/decide.h"
#include "launcher/state/workspace.h"

#define GO_ON ", or go on with --unwitnessed"

static char *mark_of(const struct places *places, const char *config, struct span url)
{
    AUTO_FREE char *both = xformat("%s\n%.*s", config, (int)url.len, (const char *)url.data);
    AUTO_FREE char *name = state_name(both);

    return xformat("%s/ledgers/remotes-of-runs/%s", places->state, name);
}

int note_address_of_run(const struct places *places, const char *config, struct span url)
{
    AUTO_FREE char *mark = mark_of(places, config, url), *directory = path_parent(mark);
    int error = make_directories(directory);
    AUTO_CLOSE int fd = error ?: or_errno(open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));

    return fd < 0 ? fd : 0;
}

/* Only the repository's own file, which the monitor guards key by key. NULL if it has none. */
static char *url_of_remote(const char *config, const char *name, const char *key)
{
    AUTO_FREE char *full_key = xformat("remote.%s.%s", name, key);
    AUTO_BUF struct buf urls = {0};

    if (git_capture(WORDS("config", "-z", "--file", config, "--get-all", full_key),
                    SPAN_LITERAL(""), &urls))
        return NULL;
    return xstrdup(buf_str(&urls));
}

static char *look_up(const struct setup *setup, const struct setting *witness)
{
    AUTO_FREE char *repository = git_common_directory(setup->workspace);
    AUTO_FREE char *config = path_join(repository, "config");
    char *url = url_of_remote(config, witness->value, "pushurl")
                    ?: url_of_remote(config, witness->value, "url");
    AUTO_FREE char *mark = url ? mark_of(&setup->places, config, span_str(url)) : NULL;

    if (!url && !strpbrk(witness->value, "/:"))
        die("%s: this repository has no such remote; name one from 'git remote' or a URL" GO_ON,
            witness->title);
    if (url && (access(mark, F_OK) == 0 || !policy_has(&setup->policy, PART_GIT)))
        die("%s: a run %s that remote's URL; check it and give the URL itself as the witness" GO_ON,
            witness->title, access(mark, F_OK) ? "can change" : "set");
    return url ?: xstrdup(witness->value);
}

/* A push to a directory runs the hooks there. git also tries the name with ".git". */
static char *local_address(const struct setup *setup, const struct setting *witness,
                           struct span path)
{
    AUTO_FREE char *typed = xmemdup(path.data, path.len);
    AUTO_FREE char *expanded = expand_home(typed, setup->places.home);
    AUTO_FREE char *absolute = path_from(setup->workspace, expanded);
    char *real = follow_links(absolute, NULL, NULL);
    AUTO_FREE char *other = real ? earlier_workspace_around(&setup->places, real) : NULL;

    if (!real || other || is_writable(&setup->rules, real) ||
        crosses_writable_link(&setup->rules, absolute))
        die("%s: it is in a place that runs can write; choose another witness" GO_ON,
            witness->title);
    return real;
}

char *witness_address(const struct setup *setup, const struct setting *witness)
{
    AUTO_FREE char *url = look_up(setup, witness);
    struct span path = git_url_path(span_str(url));

    if (path.len)
        return local_address(setup, witness, path);
    if (!git_url_is_plain(span_str(url)))
        die("%s: its address needs a helper program; give an https or ssh one" GO_ON,
            witness->title);
    return xstrdup(url);
}
