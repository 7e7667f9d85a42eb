#include "launcher/run/agent_state.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/environment.h"
#include "launcher/policy/scripts.h"
#include "launcher/state/space.h"

#define MAX_LOGIN_MIB 1
#define MAX_LOGIN_SIZE (MAX_LOGIN_MIB * MIB)

/* Runs could put anything below the top, so no link is followed. Makes what is missing. */
static int open_parent(const char *top, const char *name)
{
    AUTO_FREE char *parent = path_parent(name);
    AUTO_CLOSE int fd =
        make_directories(top) ?: or_errno(open(top, O_PATH | O_DIRECTORY | O_CLOEXEC));

    return fd < 0 ? fd : make_below(fd, parent);
}

static char *states_of(const struct setup *setup)
{
    return private_state_of(&setup->places, setup->workspace, "");
}

static void plant_seed(const struct setup *setup, const struct setting *seed)
{
    AUTO_FREE char *top = states_of(setup);
    AUTO_CLOSE int parent = open_parent(top, seed->value);
    const char *name = path_name(seed->value);
    int error = parent < 0 ? parent : 0;

    if (!error && faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
        error = publish_file(parent, name, span_str(seed->fields[FIELD_TEXT]), PUBLISH_KEEP);
    if (error && error != -EEXIST)
        die("cannot write %s%s: %s%s", top, seed->value, strerror(-error),
            advice_on_space_or(error, xformat("; remove what is in its way, or all of %s", top)));
}

/* A link that a run has put in its place is not followed, and scripts there are then refused. */
static void allow_scripts(struct setup *setup, const char *name)
{
    AUTO_FREE char *top = states_of(setup);
    AUTO_CLOSE int parent = open_parent(top, name);
    AUTO_CLOSE int fd = parent < 0 ? parent : make_below(parent, path_name(name));

    if (fd >= 0)
        rules_add_scripts(&setup->rules, take_fd(&fd));
}

/* One of a login's two files. The kept one is empty after a logout. */
struct copy {
    int parent;
    uint64_t changed; /* zero if it is missing */
    struct buf content;
};

static void copy_free(struct copy *copy)
{
    close_fd(&copy->parent);
    buf_free(&copy->content);
}

static int copy_read(struct copy *copy, const char *top, const char *name)
{
    struct stat st;

    copy->parent = open_parent(top, name);
    if (copy->parent < 0)
        return copy->parent;
    AUTO_CLOSE int fd =
        openat(copy->parent, path_name(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 || fstat(fd, &st) < 0)
        return errno == ENOENT ? 0 : -errno;
    copy->changed = micros_of(st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
    return S_ISREG(st.st_mode) ? read_all(fd, MAX_LOGIN_SIZE, &copy->content) : -EINVAL;
}

/*
 * The newer file wins, so a token that was renewed in a run that then crashed is not lost. Times
 * are the last resort, since the clock may have stepped back.
 */
static bool is_newer(const struct login *login, const struct copy *local, const struct copy *kept)
{
    struct digest content = DIGEST(buf_span(&kept->content));

    return digest_equal(&content, &login->given) || local->changed > kept->changed;
}

static int reconcile(struct login *login, const struct copy *local, const struct copy *kept)
{
    const char *name = path_name(login->name);
    bool wins = local->content.len ? is_newer(login, local, kept) : login->was_there;
    struct span content = buf_span(wins ? &local->content : &kept->content);

    login->was_there = content.len;
    login->given = DIGEST(content);
    if (span_equal(buf_span(&local->content), buf_span(&kept->content)))
        return 0;
    if (!wins && !content.len)
        return or_errno(unlinkat(local->parent, name, 0));
    return publish_file(wins ? kept->parent : local->parent, name, content,
                        PUBLISH_REPLACE | PUBLISH_SYNC);
}

static void carry(struct login *login, const struct setup *setup)
{
    AUTO_FREE char *top = states_of(setup), *store = path_join(setup->places.state, "logins");
    struct copy local = {.parent = -1}, kept = {.parent = -1};
    int error = copy_read(&local, top, login->name)
                    ?: copy_read(&kept, store, login->name) ?: reconcile(login, &local, &kept);

    if (error) {
        bool is_oversized = local.content.len > MAX_LOGIN_SIZE || kept.content.len > MAX_LOGIN_SIZE;

        /* The copies still differ, and a missing one is no logout. */
        *login = (struct login){.name = login->name};
        note("warning: cannot carry the login %s%s between workspaces: %s%s", top, login->name,
             is_oversized ? "it is larger than " TEXT_OF(MAX_LOGIN_MIB) " MiB"
             : error == -EINVAL || error == -ELOOP ? "it is not a regular file"
                                                   : strerror(-error),
             error == -ENOSPC || error == -EDQUOT ? advice_on_space(error)
                                                  : "; remove it, and log in again");
    }
    copy_free(&local);
    copy_free(&kept);
}

static void add_directory(struct setup *setup, const char *variable, strings *environment)
{
    AUTO_FREE char *path = private_state_of(&setup->places, setup->workspace, variable);

    place_create(&path);
    chmod(path, 0700); /* An earlier run may have locked it. */
    setup_private(setup, path, "the state directory");
    environment_set(environment, variable, path);
}

void state_begin(login_list *logins, struct setup *setup, strings *environment)
{
    FOR_EACH(setting, &setup->policy.list)
        if (setting->key == KEY_STATE)
            add_directory(setup, setting->value, environment);
    /* Backwards, since a seed stays and the later sources should have their way. */
    for (size_t i = setup->policy.list.len; i--;) {
        const struct setting *setting = &setup->policy.list.at[i];

        if (setting->key == KEY_SEED)
            plant_seed(setup, setting);
        if (setting->key == KEY_SCRIPTS)
            allow_scripts(setup, setting->value);
        if (setting->key == KEY_LOGIN)
            VEC_PUSH(logins, (struct login){.name = setting->value});
    }
    FOR_EACH(login, logins)
        carry(login, setup);
}

void state_end(login_list *logins, const struct setup *setup)
{
    FOR_EACH(login, logins)
        carry(login, setup);
}
