#include "launcher/run/agent_state.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/policy/environment.h"
#include "launcher/policy/scripts.h"
#include "launcher/state/space.h"

static char *states_of(const struct setup *setup)
{
    return private_state_of(&setup->places, setup->workspace, "");
}

static void plant_seed(const struct setup *setup, const struct setting *seed)
{
    AUTO_FREE char *top = states_of(setup);
    AUTO_CLOSE int parent = make_parent_below(top, seed->value);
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
    AUTO_CLOSE int parent = make_parent_below(top, name);
    AUTO_CLOSE int fd = parent < 0 ? parent : make_below(parent, path_name(name));

    if (fd >= 0)
        rules_add_scripts(&setup->rules, take_fd(&fd));
}

static void add_directory(struct setup *setup, const char *variable, strings *environment)
{
    AUTO_FREE char *path = private_state_of(&setup->places, setup->workspace, variable);

    place_create(&path);
    chmod(path, 0700); /* An earlier run may have locked it. */
    setup_private(setup, path, "the state directory");
    environment_set(environment, variable, path);
}

void state_begin(struct setup *setup, strings *environment)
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
    }
}
