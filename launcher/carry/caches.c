/* Finds the user's package caches. A run may read the parts that hold packages. */
#include <glob.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/carry/carry.h"
#include "launcher/policy/trusted.h"

#define MAX_LINKS_IN_DIRECTORY 20000
/* One install writes to all 256 directories of pnpm's store, and a long link takes a disk block. */
#define MAX_LINKS_IN_SHARD 256

struct cache {
    const char *tools;
    const char *name;  /* from a home */
    const char *parts; /* a pattern; the rest may hold logs, credentials or programs to run */
    /* What moves the user's: a setting of npm, or a variable and the path from there. */
    const char *setting, *variable, *rest;
    const char *whole;
    const char *read_only_variable; /* if the tool itself can use a cache without writing it */
};

static const struct cache caches[] = {
    /* Not the index: its URLs keep their passwords. A lock file finds content by its hash. */
    {"npm npx", ".npm", "_cacache/content-v2", .setting = "cache"},
    {"pnpm", PNPM_STORE, "v[0-9]*/{files,index,index.db}", .setting = "store-dir",
     .variable = "PNPM_HOME", .rest = "store"},
    {"pnpm", ".cache/pnpm", "{,v[0-9]*/}metadata*", .setting = "cache-dir"},
    {"pnpm yarn", ".cache/node/corepack", "{v1,lastKnownGood.json}", .variable = "COREPACK_HOME",
     .rest = "."},
    {"yarn", ".cache/yarn", "v6", .variable = "YARN_CACHE_FOLDER", .rest = "."},
    {"yarn", ".yarn/berry", "{cache,metadata}", .variable = "YARN_GLOBAL_FOLDER", .rest = "."},
    {"cargo", ".cargo/registry", "{cache,index}", .variable = "CARGO_HOME", .rest = "registry"},
    {"uv", ".cache/uv", "{archive,sdists,simple,wheels}-v[0-9]*", .variable = "UV_CACHE_DIR",
     .rest = ".", .whole = "archive-v*/*"},
    {"go", "go/pkg/mod", "cache/download", .variable = "GOMODCACHE", .rest = "."},
    {"mvn", ".m2", .parts = "repository"},
    {"gradle", ".gradle/wrapper", "dists", .variable = "GRADLE_USER_HOME", .rest = "wrapper"},
    {"gradle", ".gradle/caches", "modules-2", .variable = "GRADLE_USER_HOME", .rest = "caches",
     .read_only_variable = "GRADLE_RO_DEP_CACHE"},
};

/* Variables that move the caches of several tools. */
static const struct {
    const char *directory, *variable;
} bases[] = {{".cache", "XDG_CACHE_HOME"}, {".local/share", "XDG_DATA_HOME"}, {"go", "GOPATH"}};

static char *location_of(const struct carrier *carrier, const struct cache *cache)
{
    const struct config_entry *set =
        cache->setting ? config_find(&carrier->npm, cache->setting) : NULL;
    const char *moved = cache->variable ? getenv(cache->variable) : NULL;

    if (set)
        return expand_home(set->value, carrier->sources.places->home);
    if (moved && moved[0] == '/')
        return path_join(moved, cache->rest);
    FOR_EACH_IN_ARRAY(base, bases) {
        if (!path_within(span_str(cache->name), base->directory))
            continue;
        AUTO_FREE char *top = xdg_directory(base->variable, base->directory);

        return xformat("%s%s", top, cache->name + strlen(base->directory));
    }
    return path_join(carrier->sources.places->home, cache->name);
}

static void share_part(struct carrier *carrier, struct overlay *overlay, const char *path,
                       struct setting tool)
{
    AUTO_FREE char *trusted = trusted_path(carrier->policy, carrier->sources, path);

    if (!trusted || strcmp(trusted, path) != 0)
        return;
    if (!project_accepts(carrier, ENCLOG__ACCESS__READ, path)) {
        carry_warning(carrier, "the project's require.yml rules out reading your package caches, "
                               "so the run starts without them; '--without caches' says so too");
        return;
    }
    AUTO_FREE char *title = xformat("%s (its cache %s)", tool.title, path);

    policy_add(carrier->policy, (struct setting){KEY_READ, .value = path, .origin = tool.origin,
                                                 .title = title, .profile = tool.profile});
    VEC_PUSH(&overlay->parts, xstrdup(path + strlen(overlay->source) + 1));
}

static void share(struct carrier *carrier, const struct cache *cache, struct overlay *overlay,
                  struct setting tool)
{
    AUTO_FREE char *location = location_of(carrier, cache);
    glob_t found = {0};

    overlay->source = trusted_path(carrier->policy, carrier->sources, location);
    if (!overlay->source)
        return;
    AUTO_FREE char *pattern = path_join(overlay->source, cache->parts);

    if (!strpbrk(overlay->source, "*?[{\\"))
        glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        share_part(carrier, overlay, found.gl_pathv[i], tool);
    globfree(&found);
    if (!overlay->parts.len) {
        free(overlay->source);
        overlay->source = NULL;
    }
}

/*
 * pnpm would look for a store on the project's file system, and link from it. A hard link would
 * have each file copied into the private store first.
 */
static void direct_pnpm(struct carrier *carrier, const struct cache *cache)
{
    char *settings = xstrdup("store-dir=~/" PNPM_STORE "\npackage-import-method=clone-or-copy\n");
    char *yaml = xstrdup("storeDir: ~/" PNPM_STORE "\npackageImportMethod: clone-or-copy\n");

    carrier->carried->pnpm_store = location_of(carrier, cache);
    VEC_PUSH(&carrier->carried->presets, (struct preset){".config/pnpm/rc", settings, true});
    VEC_PUSH(&carrier->carried->presets, (struct preset){".config/pnpm/config.yaml", yaml, false});
}

static void carry_cache(struct carrier *carrier, const struct cache *cache)
{
    const struct setting *named = named_tool(carrier->policy, cache->tools);
    struct setting tool = named ? *named : (struct setting){0};
    bool is_pnpm = strcmp(cache->name, PNPM_STORE) == 0;
    struct overlay overlay = {cache->name, .whole = cache->whole,
                              .most_links = is_pnpm ? MAX_LINKS_IN_SHARD : MAX_LINKS_IN_DIRECTORY};

    if (named && is_pnpm)
        direct_pnpm(carrier, cache);
    if (named && policy_has(carrier->policy, PART_CACHES))
        share(carrier, cache, &overlay, tool);
    if (!cache->read_only_variable) {
        VEC_PUSH(&carrier->carried->overlays, overlay);
        return;
    }
    if (overlay.source)
        carry_variable(carrier, cache->read_only_variable, overlay.source, tool.origin);
    free(overlay.source);
    strings_free(&overlay.parts);
}

void carry_caches(struct carrier *carrier)
{
    FOR_EACH_IN_ARRAY(cache, caches)
        carry_cache(carrier, cache);
}
