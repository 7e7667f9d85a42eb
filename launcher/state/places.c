#include "launcher/state/places.h"

#include "audit/digest.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/path.h"
#include "launcher/state/space.h"

#define FEWEST_GENERATED_DIGITS 16

static char *own_directory(const char *variable, const char *fallback)
{
    AUTO_FREE char *base = xdg_directory(variable, fallback);

    return path_join(base, "enclos");
}

void places_find(struct places *places)
{
    AUTO_FREE char *home = user_home();

    if (!home)
        die("there is no home directory to keep the key and logs in; set HOME to an absolute path");
    places->home = realpath(home, NULL) ?: xstrdup(home);
    places->config = own_directory("XDG_CONFIG_HOME", ".config");
    places->state = own_directory("XDG_STATE_HOME", ".local/state");
    places->logs = path_join(places->state, "logs");
    places->pins = path_join(places->state, "pins");
    places->approvals = path_join(places->state, "approvals");
}

void place_create(char **directory)
{
    AUTO_FREE char *name = *directory;
    int error = make_directories(name);

    *directory = error ? NULL : realpath(name, NULL);
    if (!*directory)
        die("cannot create %s: %s%s", name, strerror(error ? -error : errno),
            advice_on_space_or(error, "; HOME, XDG_CONFIG_HOME and XDG_STATE_HOME say where "
                                      "Enclos keeps its files"));
}

bool belongs_to_enclos(const struct places *places, struct span canonical_path)
{
    return path_within(canonical_path, places->config) ||
           path_within(canonical_path, places->state);
}

char *private_home_of(const struct places *places, const char *workspace)
{
    AUTO_FREE char *name = state_name(workspace);

    return xformat("%s/" PRIVATE_HOMES "/%s", places->state, name);
}

char *private_state_of(const struct places *places, const char *workspace, const char *variable)
{
    AUTO_FREE char *name = state_name(workspace);

    return xformat("%s/" PRIVATE_STATES "/%s/%s", places->state, name, variable);
}

char *saved_policy_of(const struct places *places, const char *workspace)
{
    AUTO_FREE char *name = state_name(workspace);

    return xformat("%s/workspaces/%s.yml", places->config, name);
}

char *state_name(const char *path)
{
    struct digest hash = DIGEST(span_str(path));

    return xformat("%.32s", digest_hex(&hash).text);
}

bool is_generated_name(const char *name)
{
    size_t digits = strspn(name, "0123456789abcdef");

    return digits >= FEWEST_GENERATED_DIGITS && !name[digits];
}
