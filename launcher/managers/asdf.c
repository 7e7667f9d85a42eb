/* asdf's plugins are shell scripts, so it is not asked. Its rules are few. */
#include <ctype.h>
#include <glob.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/managers/config.h"
#include "launcher/managers/shims.h"

#define PLUGIN_MARK "# asdf-plugin: "

/* What the plugins read with legacy_version_file. */
static const struct {
    const char *plugin, *file;
} legacy_files[] = {
    {"nodejs", ".nvmrc"},      {"nodejs", ".node-version"}, {"python", ".python-version"},
    {"ruby", ".ruby-version"}, {"golang", ".go-version"},   {"java", ".java-version"},
};

char *asdf_installs(void)
{
    AUTO_FREE char *data = xdg_directory("ASDF_DATA_DIR", ".asdf");

    return data ? path_join(data, "installs") : NULL;
}

static bool reads_legacy_files(void)
{
    AUTO_FREE char *path = xdg_directory("ASDF_CONFIG_FILE", ".asdfrc");
    AUTO_CONFIG config_entries entries = {0};
    AUTO_BUF struct buf text = {0};

    if (path && config_read(path, &text))
        config_parse(&entries, path, buf_span(&text), DIALECT_NPM);
    const struct config_entry *entry = config_find(&entries, "legacy_version_file");

    return entry && strcmp(entry->value, "yes") == 0;
}

/* The rest of the first line that starts with the plugin's name, or of any if that is NULL. */
static char *versions_in_file(const char *directory, const char *file, const char *plugin)
{
    AUTO_FREE char *path = path_join(directory, file);
    AUTO_BUF struct buf text = {0};

    if (!config_read(path, &text))
        return NULL;
    for (struct span rest = buf_span(&text), line, word; span_take_until(&rest, '\n', &line);) {
        AUTO_FREE char *copy = xmemdup(line.data, line.len);

        line = span_trim(span_at(copy, strcspn(copy, "#\r")));
        if (plugin ? span_take_word(&line, &word) && span_is(word, plugin) : line.len > 0)
            return xmemdup(line.data, line.len);
    }
    return NULL;
}

static char *versions_in(const char *directory, const char *plugin, bool with_legacy)
{
    const char *file = getenv("ASDF_TOOL_VERSIONS_FILENAME")
                           ?: getenv("ASDF_DEFAULT_TOOL_VERSIONS_FILENAME") ?: ".tool-versions";
    char *versions = versions_in_file(directory, file, plugin);

    FOR_EACH_IN_ARRAY(legacy, legacy_files)
        if (!versions && with_legacy && strcmp(legacy->plugin, plugin) == 0)
            versions = versions_in_file(directory, legacy->file, NULL);
    return versions;
}

static char *versions_of(const char *plugin)
{
    AUTO_FREE char *variable = xformat("ASDF_%s_VERSION", plugin);
    AUTO_FREE char *directory = getcwd(NULL, 0), *home = user_home();
    bool with_legacy = reads_legacy_files();
    char *versions = NULL;

    for (char *c = variable; *c; c++)
        *c = (char)(*c == '-' ? '_' : toupper((uint8_t)*c));
    const char *given = getenv(variable);

    if (given && *given)
        return xstrdup(given);
    for (bool more = directory; more && !versions; more = path_climb(directory))
        versions = versions_in(directory, plugin, with_legacy);
    return versions ?: (home ? versions_in(home, plugin, with_legacy) : NULL);
}

/* A plugin can name other directories than bin, as Go's does with go/bin. */
static char *program_of(const char *plugin, struct span version, const char *name)
{
    const char *prefix = span_skip(&version, SPAN_LITERAL("ref:")) ? "ref-" : "";
    AUTO_FREE char *installs = asdf_installs();
    glob_t found = {0};
    char *path = NULL;

    if (strcmp(plugin, "nodejs") == 0)
        span_skip(&version, SPAN_LITERAL("v"));
    if (!installs || !is_version_name(version))
        return NULL;
    AUTO_FREE char *pattern = xformat("%s/%s/%s%.*s/{bin/,*/bin/,,*/}%s", installs, plugin, prefix,
                                      (int)version.len, (const char *)version.data, name);

    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; !path && i < found.gl_pathc; i++)
        path = is_program(found.gl_pathv[i]) ? xstrdup(found.gl_pathv[i]) : NULL;
    globfree(&found);
    return path;
}

/* Returns whether that settles it. Otherwise it may leave a problem, for want of another plugin. */
static bool choose_from(const char *plugin, const char *name, struct choice *choice)
{
    AUTO_FREE char *versions = versions_of(plugin);
    struct span rest = span_str(versions ?: "");

    for (struct span version; span_take_word(&rest, &version);) {
        choice->path = program_of(plugin, version, name);
        if (choice->path || span_is(version, "system"))
            return true;
    }
    if (versions && !choice->problem)
        choice->problem = xformat("asdf asks for %s '%.80s' here, and has no install of that name "
                                  "with this program; run 'asdf install', or name an exact version",
                                  plugin, versions + strspn(versions, " \t"));
    return false;
}

bool asdf_choose(const char *shim, struct choice *choice)
{
    AUTO_BUF struct buf text = {0};
    bool is_asdf = false;

    if (!config_read(shim, &text))
        return false;
    for (struct span rest = buf_span(&text), line, word; span_take_until(&rest, '\n', &line);) {
        if (!span_skip(&line, SPAN_LITERAL(PLUGIN_MARK)) || !span_take_word(&line, &word) ||
            !is_version_name(word))
            continue;
        AUTO_FREE char *plugin = xmemdup(word.data, word.len);

        is_asdf = true;
        if (choose_from(plugin, path_name(shim), choice)) {
            free(choice->problem);
            choice->problem = NULL;
            return true;
        }
    }
    if (is_asdf && !choice->problem)
        *choice = (struct choice){NULL, xstrdup("asdf has no version set here; see 'asdf current'"),
                                  true};
    return is_asdf;
}
