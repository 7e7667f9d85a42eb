#include "launcher/policy/tools.h"

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/policy/install.h"
#include "launcher/state/workspace.h"

#define MAX_INTERPRETERS 5 /* behind one another: the kernel's limit */

struct search {
    struct policy *policy; /* as it was gathered */
    struct policy added;
    struct sources sources;
    const struct setting *wish;
    tool_list *found;
};

static bool is_program(const char *path)
{
    struct stat st;

    return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

char *search_path(struct span list, const char *name)
{
    for (struct span entry; span_take_until(&list, ':', &entry);) {
        AUTO_FREE char *directory = entry.len ? xmemdup(entry.data, entry.len) : xstrdup(".");
        AUTO_FREE char *path = path_join(directory, name);

        if (is_program(path))
            return xstrdup(path);
    }
    return NULL;
}

static bool is_granted(const struct policy *policy, enum key key, const char *canonical)
{
    FOR_EACH(setting, &policy->list) {
        AUTO_FREE char *place = setting->key == key ? realpath(setting->value, NULL) : NULL;

        if (place && path_within(span_str(canonical), place))
            return true;
    }
    return false;
}

static bool runs_can_write(const void *context, const char *canonical)
{
    const struct search *search = context;
    const struct places *places = search->sources.places;
    AUTO_FREE char *earlier = earlier_workspace_around(places, canonical);

    return earlier || path_within(span_str(canonical), search->sources.workspace) ||
           belongs_to_enclos(places, span_str(canonical)) ||
           is_granted(search->policy, KEY_WRITE, canonical);
}

/* A run that could leave a link, as in an active .venv, would choose what the next one reads. */
static char *trusted_path(const struct search *search, const char *path)
{
    AUTO_FREE char *place = path[0] == '/' ? realpath(path, NULL) : NULL;

    if (!place || runs_can_write(search, place) || crosses_link_in(path, runs_can_write, search))
        return NULL;
    return xstrdup(place);
}

static void add(struct search *search, enum key key, const char *value)
{
    AUTO_FREE char *title = xformat("%s (%s)", search->wish->title, value);

    policy_add(&search->added, (struct setting){key, .value = value, .origin = search->wish->origin,
                                                .title = title, .profile = search->wish->profile});
}

/* A pin inside another would take its place, even if the policy has fixed the outer one. */
static void add_pin(struct search *search, const char *directory)
{
    if (!is_granted(search->policy, KEY_PIN, directory))
        add(search, KEY_PIN, directory);
}

static void add_if_there(struct search *search, enum key key, const char *parent, const char *name)
{
    AUTO_FREE char *path = path_join(parent, name), *place = trusted_path(search, path);

    if (place && key == KEY_PIN)
        add_pin(search, place);
    else if (place)
        add(search, key, place);
}

/* People unpack toolchains straight into these, which also hold all their data. */
static bool is_shared_prefix(const struct places *places, const char *directory)
{
    AUTO_FREE char *local = path_join(places->home, ".local");

    return strcmp(directory, local) == 0 || path_within(span_str(places->home), directory);
}

static void pin_prefix(struct search *search, const char *prefix)
{
    static const char *const parts[] = {"bin", "include", "lib", "libexec"};

    if (!is_shared_prefix(search->sources.places, prefix)) {
        add_pin(search, prefix);
        return;
    }
    FOR_EACH_IN_ARRAY(part, parts)
        add_if_there(search, KEY_PIN, prefix, *part);
    add_if_there(search, KEY_READ, prefix, "pyvenv.cfg");
}

static void pin_install(struct search *search, const char *program)
{
    AUTO_FREE char *install = install_around(program), *directory = path_parent(program);

    if (install)
        pin_prefix(search, install);
    else
        add_pin(search, directory);
}

static bool is_rustup(const char *program)
{
    AUTO_FREE char *directory = path_parent(program), *rustup = path_join(directory, "rustup");
    struct stat one, other;

    return stat(program, &one) == 0 && stat(rustup, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* rustup stands in for each tool, and looks for the real one by a variable or in the home. */
static void add_rustup(struct search *search)
{
    AUTO_FREE char *home = xdg_directory("RUSTUP_HOME", ".rustup");
    AUTO_FREE char *variable = xformat("RUSTUP_HOME=%s", home);

    add_if_there(search, KEY_PIN, home, "toolchains");
    add_if_there(search, KEY_READ, home, "settings.toml");
    if (!policy_find(&search->added, KEY_ENV, span_str(variable)))
        add(search, KEY_ENV, variable);
}

/* Returns the program, if it can be trusted. */
static const char *take(struct search *search, const char *path)
{
    char *program = is_program(path) ? trusted_path(search, path) : NULL;

    if (!program)
        return NULL;
    struct tool tool = {xstrdup(path_name(path)), path_parent(path), program};
    AUTO_FREE char *entry = realpath(tool.entry, NULL);
    AUTO_FREE char *environment = entry ? virtual_environment_of(entry) : NULL;

    if (environment)
        pin_prefix(search, environment);
    pin_install(search, program);
    if (is_rustup(program))
        add_rustup(search);
    VEC_PUSH(search->found, tool);
    return program;
}

static const char *find(struct search *search, const char *name)
{
    struct span list = span_str(getenv("PATH") ?: "");
    const char *program = NULL;

    if (strchr(name, '/'))
        return take(search, name);
    for (struct span entry; !program && span_take_until(&list, ':', &entry);) {
        AUTO_FREE char *path = xformat("%.*s/%s", (int)entry.len, (const char *)entry.data, name);

        program = entry.len ? take(search, path) : NULL;
    }
    return program;
}

static void find_interpreters(struct search *search, const char *program)
{
    for (int depth = 0; program && depth < MAX_INTERPRETERS; depth++) {
        AUTO_FREE char *name = interpreter_named_by(program);

        program = name ? find(search, name) : NULL;
    }
}

/* The user may type the path of a tool that is not in PATH, or have an alias do so. */
static void find_wish(struct search *search, const char *command)
{
    const char *name = search->wish->value, *program = NULL;
    AUTO_FREE char *current = getcwd(NULL, 0);
    AUTO_FREE char *seen = search_path(span_str(getenv("PATH") ?: ""), name);

    if (command && current && strchr(command, '/') && strcmp(path_name(command), name) == 0) {
        AUTO_FREE char *path = path_from(current, command);

        program = find(search, path);
    }
    program = program ?: find(search, name);
    find_interpreters(search, program);
    if (program || search->wish->optional)
        return;
    if (seen)
        die("%s: %s is where a run could have written it; install it elsewhere, or use --build "
            "or --pin",
            search->wish->title, seen);
    die("%s: there is no such program in your PATH; install it, or correct the name",
        search->wish->title);
}

void tools_find(tool_list *found, struct policy *policy, struct sources sources,
                const char *command)
{
    struct search search = {policy, .sources = sources, .found = found};
    struct policy gathered = *policy;

    FOR_EACH(setting, &policy->list) {
        search.wish = setting;
        if (setting->key == KEY_TOOLS)
            find_wish(&search, command);
    }
    /* These go first, so that what the user says of a variable wins. */
    policy_append(&search.added, &gathered);
    *policy = search.added;
    policy_free(&gathered);
}
