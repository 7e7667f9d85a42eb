#include "launcher/policy/tools.h"

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/managers/shims.h"
#include "launcher/policy/install.h"
#include "launcher/policy/trusted.h"

#define MAX_INTERPRETERS 5 /* the kernel's limit on nested "#!" lines */

struct tool_finder {
    struct policy *policy; /* as it was gathered */
    struct policy added;
    struct sources sources;
    const struct setting *setting; /* the entry of `tools` that is being looked for */
    tool_list *found;
    char *last_warning;
};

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
    AUTO_FREE char *path = path_join(parent, name),
                   *place = trusted_path(finder->policy, finder->sources, path);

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
    AUTO_FREE char *install = install_around(program) ?: managed_install_around(program);
    AUTO_FREE char *directory = path_parent(program);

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

/* mise's installs of Rust are links to rustup's directory, and their name is the toolchain's. */
static void add_toolchain_name(struct tool_finder *finder, const char *directory)
{
    AUTO_FREE char *tool = path_parent(directory);
    AUTO_FREE char *variable = xformat("RUSTUP_TOOLCHAIN=%s", path_name(directory));

    if (str_ends(tool, "/installs/rust") &&
        !policy_find(&finder->added, KEY_ENV, span_str(variable)))
        add(finder, KEY_ENV, variable);
}

static char *trusted_program(const struct tool_finder *finder, const char *path)
{
    return is_program(path) ? trusted_path(finder->policy, finder->sources, path) : NULL;
}

static void add_tool(struct tool_finder *finder, struct tool tool)
{
    AUTO_FREE char *entry = realpath(tool.chosen ?: tool.entry, NULL);
    AUTO_FREE char *environment = entry ? virtual_environment_of(entry) : NULL;

    if (environment)
        pin_prefix(finder, environment);
    pin_install(finder, tool.program);
    if (is_rustup(tool.program)) {
        add_rustup(finder);
        add_toolchain_name(finder, tool.chosen ?: tool.entry);
    }
    VEC_PUSH(finder->found, tool);
}

/* Returns the program, if it can be trusted. For a shim that leads to none, says why in `failed`.
 */
static const char *take(struct tool_finder *finder, const char *path, struct choice *failed)
{
    char *program = trusted_program(finder, path);
    struct choice choice = {0};

    if (program && shim_choose(path, program, &choice)) {
        free(program);
        program = choice.path ? trusted_program(finder, choice.path) : NULL;
    }
    AUTO_FREE char *chosen = choice.path;

    if (chosen && !program)
        choice.problem = xformat("its version manager chooses %s, which is missing or where a run "
                                 "could have written it; install it again",
                                 chosen);
    if (failed->problem)
        free(choice.problem);
    else
        *failed = (struct choice){NULL, choice.problem, choice.is_unset};
    if (program)
        add_tool(finder, (struct tool){xstrdup(path_name(path)), path_parent(path), program,
                                       chosen ? path_parent(chosen) : NULL});
    return program;
}

/* A profile names tools that the project may not use, so it goes on with the next one in PATH. */
static void report_failed_shim(struct tool_finder *finder, const char *name, struct choice failed,
                               const char *instead)
{
    if (!finder->setting->optional)
        die("%s: %s", finder->setting->title, failed.problem);
    if ((failed.is_unset && !instead) || strcmp(failed.problem, finder->last_warning ?: "") == 0)
        return;
    note("warning: the run gets %s%s: %s", instead ?: "no ", instead ? " instead" : name,
         failed.problem);
    free(finder->last_warning);
    finder->last_warning = xstrdup(failed.problem);
}

static const char *find(struct tool_finder *finder, const char *name)
{
    struct span list = span_str(strchr(name, '/') ? "" : getenv("PATH") ?: "");
    struct choice failed = {0};
    const char *program = strchr(name, '/') ? take(finder, name, &failed) : NULL;

    for (struct span entry; !program && span_take_until(&list, ':', &entry);) {
        AUTO_FREE char *path = xformat("%.*s/%s", (int)entry.len, (const char *)entry.data, name);

        program = entry.len ? take(finder, path, &failed) : NULL;
    }
    if (failed.problem)
        report_failed_shim(finder, name, failed, program);
    free(failed.problem);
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
    AUTO_FREE char *trusted = seen ? trusted_program(finder, seen) : NULL;

    if (trusted)
        die("%s: %s is a shim, and no version is set for it here; choose one with its manager",
            finder->setting->title, seen);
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
    free(finder.last_warning);
}
