/* Volta would download what a project asks for, so it is not asked. Its rules are few. */
#include <jansson.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/managers/config.h"
#include "launcher/managers/shims.h"

#define MAX_EXTENDS 16
#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

static char *in_volta_home(const char *name)
{
    AUTO_FREE char *home = xdg_directory("VOLTA_HOME", ".volta");

    return path_join(home ?: "/nonexistent", name);
}

char *volta_installs(void)
{
    return in_volta_home("tools/image");
}

static json_t *read_json(const char *path)
{
    AUTO_BUF struct buf text = {0};

    return config_read(path, &text) ? json_loads(buf_str(&text), 0, NULL) : NULL;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static char *nearest_manifest(void)
{
    AUTO_FREE char *directory = getcwd(NULL, 0);

    for (bool more = directory; more; more = path_climb(directory)) {
        AUTO_FREE char *path = path_join(directory, "package.json");
        AUTO_FREE char *parent = path_parent(directory);

        if (access(path, F_OK) == 0 && !str_ends(parent, "/node_modules"))
            return xstrdup(path);
    }
    return NULL;
}

/* Adds a manifest's versions, then those of the one that it extends. Fails if one is unreadable. */
static bool add_project(json_t *versions)
{
    AUTO_FREE char *path = nearest_manifest();

    for (int depth = 0; path && depth <= MAX_EXTENDS; depth++) {
        AUTO_JSON json_t *manifest = read_json(path);
        json_t *own = json_object_get(manifest, "volta");
        const char *extends = text_at(own, "extends");
        AUTO_FREE char *directory = path_parent(path);

        if (!manifest)
            return false;
        json_object_update_missing(versions, own);
        free(path);
        path = extends ? path_from(directory, extends) : NULL;
    }
    return !path;
}

/* A project's versions count only if it names one of Node, and then its npm comes with that. */
static void add_defaults(json_t *versions)
{
    AUTO_FREE char *path = in_volta_home("tools/user/platform.json");
    AUTO_JSON json_t *platform = read_json(path);
    json_t *node = json_object_get(platform, "node");

    if (!text_at(versions, "node")) {
        json_object_clear(versions);
        json_object_set(versions, "node", json_object_get(node, "runtime"));
        json_object_set(versions, "npm", json_object_get(node, "npm"));
    }
    json_object_del(platform, "node");
    json_object_update_missing(versions, platform);
}

static struct choice program_in(const char *tool, const char *version, const char *name)
{
    AUTO_FREE char *installs = volta_installs();
    AUTO_FREE char *path = xformat("%s/%s/%s/bin/%s", installs, tool, version, name);

    if (is_version_name(span_str(version)) && is_program(path))
        return (struct choice){.path = xstrdup(path)};
    return (struct choice){.problem = xformat("Volta asks for %s %.80s here, and does not have it; "
                                              "run '%s --version' outside a run to fetch it",
                                              tool, version, tool)};
}

/* What 'volta install PACKAGE' provides. Failing that, Volta passes the name on to PATH. */
static struct choice program_of_package(const char *name)
{
    AUTO_FREE char *relative = xformat("tools/user/bins/%s.json", name);
    AUTO_FREE char *path = in_volta_home(relative), *installs = volta_installs();
    AUTO_JSON json_t *record = read_json(path);
    const char *package = text_at(record, "package");

    return (struct choice){
        .path = package ? xformat("%s/packages/%s/bin/%s", installs, package, name) : NULL};
}

static const char *tool_with(const char *name, const json_t *versions)
{
    if (strcmp(name, "npm") == 0 || strcmp(name, "npx") == 0)
        return text_at(versions, "npm") ? "npm" : "node";
    if (strcmp(name, "yarn") == 0 || strcmp(name, "yarnpkg") == 0)
        return "yarn";
    if (strcmp(name, "pnpm") == 0)
        return getenv("VOLTA_FEATURE_PNPM") ? name : NULL;
    return strcmp(name, "node") == 0 ? name : NULL;
}

struct choice volta_choose(const char *name)
{
    AUTO_JSON json_t *versions = json_object();

    if (!add_project(versions))
        return (struct choice){.problem = xstrdup("Volta's version is unknown: package.json, or a "
                                                  "file that it extends, cannot be read as JSON")};
    add_defaults(versions);
    const char *tool = tool_with(name, versions);

    if (!tool)
        return program_of_package(name);
    if (text_at(versions, tool))
        return program_in(tool, text_at(versions, tool), name);
    if (!text_at(versions, "node"))
        return (struct choice){0};
    return (struct choice){NULL, xformat("Volta has no %s; run 'volta install %s'", tool, tool),
                           true};
}
