#include "launcher/policy/tools.h"

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/policy/install.h"
#include "launcher/state/workspace.h"

#define MAX_INTERPRETERS 5 /* the kernel's limit on nested "#!" lines */

struct tool_finder {
    struct policy *policy; /* as it was gathered */
    struct policy added;
    struct sources sources;
    const struct setting *setting; /* the entry of `tools` that is being looked for */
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
    const struct tool_finder *finder = context;
    const struct places *places = finder->sources.places;
    AUTO_FREE char *earlier = earlier_workspace_around(places, canonical);

    return earlier || path_within(span_str(canonical), finder->sources.workspace) ||
           belongs_to_enclos(places, span_str(canonical)) ||
           is_granted(finder->policy, KEY_WRITE, canonical);
}

/*
 * The canonical path, or NULL if a run could have written it or a link on the way to it, as in an
 * active .venv. That run would otherwise choose what the next one may read and execute.
 */
static char *trusted_path(const struct tool_finder *finder, const char *path)
{
    AUTO_FREE char *place = path[0] == '/' ? realpath(path, NULL) : NULL;

    if (!place || runs_can_write(finder, place) || crosses_link_in(path, runs_can_write, finder))
        return NULL;
    return xstrdup(place);
}

static void add(struct tool_finder *finder, enum key key, const char *value)
{
    AUTO_FREE char *title = xformat("%s (%s)", finder->setting->title, value);

    policy_add(&finder->added,
               (struct setting){key, .value = value, .origin = finder->setting->origin,
                                .title = title, .profile = finder->setting->profile});
}

/* Skips what is already pinned: an inner pin would override the outer one and its fixed root. */
static void add_pin(struct tool_finder *finder, const char *directory)
{
    if (!is_granted(finder->policy, KEY_PIN, directory))
        add(finder, KEY_PIN, directory);
}

static void add_if_there(struct tool_finder *finder, enum key key, const char *parent,
                         const char *name)
{
    AUTO_FREE char *path = path_join(parent, name), *place = trusted_path(finder, path);

    if (place && key == KEY_PIN)
        add_pin(finder, place);
    else if (place)
        add(finder, key, place);
}

/* Toolchains get unpacked into ~ or ~/.local, which hold too much else to be pinned whole. */
static bool is_shared_prefix(const struct places *places, const char *directory)
{
    AUTO_FREE char *local = path_join(places->home, ".local");

    return strcmp(directory, local) == 0 || path_within(span_str(places->home), directory);
}

static void pin_prefix(struct tool_finder *finder, const char *prefix)
{
    static const char *const parts[] = {"bin", "include", "lib", "libexec"};

    if (!is_shared_prefix(finder->sources.places, prefix)) {
        add_pin(finder, prefix);
        return;
    }
    FOR_EACH_IN_ARRAY(part, parts)
        add_if_there(finder, KEY_PIN, prefix, *part);
    add_if_there(finder, KEY_READ, prefix, "pyvenv.cfg");
}

static void pin_install(struct tool_finder *finder, const char *program)
{
    AUTO_FREE char *install = install_around(program), *directory = path_parent(program);

    if (install)
        pin_prefix(finder, install);
    else
        add_pin(finder, directory);
}

static bool is_rustup(const char *program)
{
    AUTO_FREE char *directory = path_parent(program), *rustup = path_join(directory, "rustup");
    struct stat one, other;

    return stat(program, &one) == 0 && stat(rustup, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* cargo and rustc are links to rustup, which runs the real ones from $RUSTUP_HOME or ~/.rustup. */
static void add_rustup(struct tool_finder *finder)
{
    AUTO_FREE char *home = xdg_directory("RUSTUP_HOME", ".rustup");
    AUTO_FREE char *variable = xformat("RUSTUP_HOME=%s", home);

    add_if_there(finder, KEY_PIN, home, "toolchains");
    add_if_there(finder, KEY_READ, home, "settings.toml");
    if (!policy_find(&finder->added, KEY_ENV, span_str(variable)))
        add(finder, KEY_ENV, variable);
}

/* Returns the program, if it can be trusted. */
static const char *take(struct tool_finder *finder, const char *path)
{
    char *program = is_program(path) ? trusted_path(finder, path) : NULL;

    if (!program)
        return NULL;
    struct tool tool = {xstrdup(path_name(path)), path_parent(path), program};
    AUTO_FREE char *entry = realpath(tool.entry, NULL);
    AUTO_FREE char *environment = entry ? virtual_environment_of(entry) : NULL;

    if (environment)
        pin_prefix(finder, environment);
    pin_install(finder, program);
    if (is_rustup(program))
        add_rustup(finder);
    VEC_PUSH(finder->found, tool);
    return program;
}

static const char *find(struct tool_finder *finder, const char *name)
{
    struct span list = span_str(getenv("PATH") ?: "");
    const char *program = NULL;

    if (strchr(name, '/'))
        return take(finder, name);
    for (struct span entry; !program && span_take_until(&list, ':', &entry);) {
        AUTO_FREE char *path = xformat("%.*s/%s", (int)entry.len, (const char *)entry.data, name);

        program = entry.len ? take(finder, path) : NULL;
    }
    return program;
}

static void find_interpreters(struct tool_finder *finder, const char *program)
{
    for (int depth = 0; program && depth < MAX_INTERPRETERS; depth++) {
        AUTO_FREE char *name = interpreter_named_by(program);

        program = name ? find(finder, name) : NULL;
    }
}

/* The user may type the path of a tool that is not in PATH, or have an alias do so. */
static void find_tool(struct tool_finder *finder, const char *command)
{
    const char *name = finder->setting->value, *program = NULL;
    AUTO_FREE char *current = getcwd(NULL, 0);
    AUTO_FREE char *seen = search_path(span_str(getenv("PATH") ?: ""), name);

    if (command && current && strchr(command, '/') && strcmp(path_name(command), name) == 0) {
        AUTO_FREE char *path = path_from(current, command);

        program = find(finder, path);
    }
    program = program ?: find(finder, name);
    find_interpreters(finder, program);
    if (program || finder->setting->optional)
        return;
    if (seen)
        die("%s: %s is where a run could have written it; install it elsewhere, or use --build "
            "or --pin",
            finder->setting->title, seen);
    die("%s: there is no such program in your PATH; install it, or correct the name",
        finder->setting->title);
}

void tools_find(tool_list *found, struct policy *policy, struct sources sources,
                const char *command)
{
    struct tool_finder finder = {policy, .sources = sources, .found = found};
    struct policy gathered = *policy;

    FOR_EACH(setting, &policy->list) {
        finder.setting = setting;
        if (setting->key == KEY_TOOLS)
            find_tool(&finder, command);
    }
    /* The added settings go first, so that the user's own `env` overrides them. */
    policy_append(&finder.added, &gathered);
    *policy = finder.added;
    policy_free(&gathered);
}
