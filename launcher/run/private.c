#include "launcher/run/private.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/environment.h"
#include "launcher/state/home_lock.h"
#include "launcher/state/lease.h"
#include "launcher/state/space.h"
#include "launcher/state/spares.h"

#define IGNORES_FILE ".gitignore-global"
/* A unix socket's whole path must fit in 108 bytes. */
#define MAX_TEMPORARY_PARENT 40

/*
 * Agents use login shells, and Debian's /etc/profile resets PATH. It is not spelled out here, since
 * runs with different policies share the home.
 */
static const char login_script[] =
    "# Rewritten at each launch. Lasting settings go in ~/.profile.local.\n"
    "PATH=${" PATH_COPY ":-$PATH}\n"
    "if [ -f ~/.profile.local ]; then . ~/.profile.local; fi\n";

static bool has_content(int home, const char *name, struct span content)
{
    AUTO_CLOSE int fd = openat(home, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_BUF struct buf found = {0};

    return fd >= 0 && !read_all(fd, content.len, &found) && span_equal(buf_span(&found), content);
}

/* Earlier runs could put anything here, links included, so the name is replaced, never opened. */
static void put_file(int home, const char *home_path, const char *name, struct span content)
{
    int error =
        has_content(home, name, content) ? 0 : publish_file(home, name, content, PUBLISH_REPLACE);

    if (error)
        die("cannot write %s/%s: %s%s", home_path, name, strerror(-error),
            advice_on_space_or(error, "; remove it, or the whole private home"));
}

char *prepare_private_home(const struct places *places, const char *workspace,
                           const struct git_settings *git)
{
    char *path = private_home_of(places, workspace);
    AUTO_BUF struct buf config = {0};

    home_lock_share(places, workspace);
    place_create(&path);
    chmod(path, 0700); /* An earlier run may have locked it. */
    AUTO_CLOSE int home = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (home < 0)
        die("cannot open the private home %s: %m", path);
    buf_add_str(&config,
                "# Rewritten at each launch. Lasting settings go in ~/.config/git/config.\n");
    buf_add(&config, buf_span(&git->config));
    git_config_add(&config, SPAN_LITERAL("push.default"), SPAN_LITERAL("current"));
    if (git->is_config_frozen)
        git_config_add(&config, SPAN_LITERAL("branch.autosetupmerge"), SPAN_LITERAL("false"));
    /* A job that outlives the run is ended with it, and would leave its lock for good. */
    git_config_add(&config, SPAN_LITERAL("maintenance.autodetach"), SPAN_LITERAL("false"));
    git_config_add(&config, SPAN_LITERAL("gc.autodetach"), SPAN_LITERAL("false"));
    if (git->ignores.len) {
        git_config_add(&config, SPAN_LITERAL("core.excludesfile"), SPAN_LITERAL("~/" IGNORES_FILE));
        put_file(home, path, IGNORES_FILE, buf_span(&git->ignores));
    }
    put_file(home, path, ".gitconfig", buf_span(&config));
    put_file(home, path, ".profile", span_str(login_script));
    return path;
}

/* Each costs a few microseconds at every launch. */
static struct spare_counts spares_for(const struct rules *rules, const struct shared_dir *dir)
{
    if (dir->is_memory)
        return (struct spare_counts){{16, 4, rules->build ? 4 : 0}};
    return (struct spare_counts){{128, 16, rules->build ? 64 : 0}};
}

void claim_shared_directories(struct rules *rules)
{
    size_t kept = 0;

    FOR_EACH(dir, &rules->shared) {
        int error = shared_dir_claim(*dir);

        if (error && error != -EACCES && error != -EROFS)
            note("warning: the run cannot make files in %s: %s", (*dir)->path, strerror(-error));
        if (error)
            continue;
        spares_prepare(*dir, spares_for(rules, *dir));
        rules->shared.at[kept++] = *dir;
    }
    rules->shared.len = kept;
}

char *create_temporary(void)
{
    const char *parent = getenv("TMPDIR");
    bool usable = parent && parent[0] == '/';
    char *path = NULL;

    if (usable && strlen(parent) <= MAX_TEMPORARY_PARENT && !lease_make_temporary(parent, &path))
        return path;
    int error = lease_make_temporary("/tmp", &path);

    if (error && (!usable || lease_make_temporary(parent, &path)))
        die("cannot create a directory in /tmp, or note it in %s: %s%s", lease_directory(),
            strerror(-error),
            advice_on_space_or(error, "; set TMPDIR to a place that you can write"));
    return path;
}
