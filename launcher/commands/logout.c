#include <sys/file.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/options.h"
#include "launcher/held/login_store.h"
#include "launcher/kernel/question.h"

/* The file stays, empty, so that it is newer than any workspace's copy. */
static bool remove_login(const char *store, const char *name)
{
    AUTO_FREE char *file = path_join(store, name), *renewals = xformat("%s" RENEWALS_SUFFIX, file);
    struct stat st;

    if (stat(file, &st) < 0 || !st.st_size)
        return false;
    AUTO_CLOSE int lock = login_lock(file, LOCK_EX), parent = make_parent_below(store, name);
    int error = lock < 0 ? lock : parent < 0 ? parent : 0;

    error = error
                ?: publish_file(parent, path_name(name), SPAN_LITERAL(""),
                                PUBLISH_REPLACE | PUBLISH_SYNC);
    if (error)
        die("cannot empty %s: %s", file, strerror(-error));
    unlink(renewals);
    return true;
}

int command_logout(int argc, char **argv)
{
    static struct places places;
    static struct policy named, policy;
    bool was_logged_in = false;

    expect_no_options(argc, argv, &logout_syntax);
    if (argc - optind != 1)
        die("name one agent's profile, as in 'enclos logout claude'");
    if (is_inside_run())
        die("a run cannot remove the login that others share; do this in another terminal");
    places_find(&places);
    add_flag(&named, KEY_PROFILES, argv[optind]);
    policy_gather_profiles(&policy, (struct sources){&places, places.home}, &named);
    AUTO_FREE char *store = path_join(places.state, LOGINS);

    if (!policy_switch(&policy, KEY_LOGIN))
        die("the profile %s has no login; name an agent's profile", argv[optind]);
    FOR_EACH(setting, &policy.list)
        if (setting->key == KEY_LOGIN)
            was_logged_in |= remove_login(store, setting->value);
    note(was_logged_in ? "logged out of %s; the next login inside a run serves all workspaces"
                       : "no login is kept for %s",
         argv[optind]);
    return 0;
}
