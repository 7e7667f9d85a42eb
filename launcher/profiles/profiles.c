#include "launcher/profiles/profiles.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/path.h"
#include "common/spelling.h"

extern const char claude_profile[], codex_profile[], gemini_profile[], opencode_profile[],
    c_profile[], go_profile[], gradle_profile[], java_profile[], node_profile[], python_profile[],
    rust_profile[], github_profile[], gitlab_profile[];

static const struct {
    const char *name, *text;
} builtins[] = {
    {"claude", claude_profile},     {"codex", codex_profile}, {"gemini", gemini_profile},
    {"opencode", opencode_profile}, {"c", c_profile},         {"go", go_profile},
    {"gradle", gradle_profile},     {"java", java_profile},   {"node", node_profile},
    {"python", python_profile},     {"rust", rust_profile},   {"github", github_profile},
    {"gitlab", gitlab_profile},
};

/* What people call them otherwise. */
static const struct synonym synonyms[] = {
    {"claude-code", "claude"},
    {"gemini-cli", "gemini"},
    {"c++", "c"},
    {"cpp", "c"},
    {"cmake", "c"},
    {"golang", "go"},
    {"maven", "java"},
    {"npm", "node"},
    {"javascript", "node"},
    {"typescript", "node"},
    {"pip", "python"},
    {"conda", "python"},
    {"cargo", "rust"},
    {"gh", "github"},
    {"glab", "gitlab"},
};

/* Files at the top of a project, and the profile that they call for. */
static const struct {
    const char *profile, *files;
} marks[] = {
    {"node", "package.json .husky"},
    {"rust", "Cargo.toml"},
    {"python", "pyproject.toml setup.py requirements.txt Pipfile .pre-commit-config.yaml"},
    {"go", "go.mod"},
    {"gradle", "build.gradle build.gradle.kts settings.gradle settings.gradle.kts"},
    {"java", "pom.xml"},
    {"c", "CMakeLists.txt meson.build configure.ac configure"},
};

void list_fitting_profiles(const char *workspace, fitting_profiles *found)
{
    FOR_EACH_IN_ARRAY(mark, marks) {
        for (struct span rest = span_str(mark->files), name; span_take_word(&rest, &name);) {
            AUTO_FREE char *path =
                xformat("%s/%.*s", workspace, (int)name.len, (const char *)name.data);

            if (access(path, F_OK) == 0) {
                VEC_PUSH(found, (struct fitting_profile){mark->profile, name});
                break;
            }
        }
    }
}

const char *builtin_profile(const char *name)
{
    FOR_EACH_IN_ARRAY(profile, builtins)
        if (strcmp(profile->name, name) == 0)
            return profile->text;
    return NULL;
}

char *user_profile_path(const struct places *places, const char *name)
{
    return xformat("%s/" PROFILES_DIRECTORY "/%s" PROFILE_SUFFIX, places->config, name);
}

void list_user_profile_paths(const struct places *places, strings *paths)
{
    AUTO_FREE char *directory = path_join(places->config, PROFILES_DIRECTORY);
    int error = list_with_suffix(directory, PROFILE_SUFFIX, paths);

    if (error && error != -ENOENT)
        die("cannot list your profiles in %s: %s", directory, strerror(-error));
}

void list_profiles(const struct places *places, strings *names)
{
    AUTO_STRINGS strings paths = {0};

    FOR_EACH_IN_ARRAY(profile, builtins)
        VEC_PUSH(names, xstrdup(profile->name));
    list_user_profile_paths(places, &paths);
    FOR_EACH(path, &paths) {
        const char *file = path_name(*path);
        AUTO_FREE char *name = xmemdup(file, strlen(file) - strlen(PROFILE_SUFFIX));

        if (!builtin_profile(name))
            VEC_PUSH(names, xstrdup(name));
    }
}

char *explain_unknown_profile(const struct places *places, const char *name)
{
    AUTO_STRINGS strings names = {0};
    struct guess guess = {.typed = name};

    list_profiles(places, &names);
    FOR_EACH(known, &names)
        guess_offer(&guess, *known, *known);
    FOR_EACH_IN_ARRAY(synonym, synonyms)
        guess_offer(&guess, synonym->word, synonym->meant);
    if (guess.meant && strcmp(guess.meant, name) != 0)
        return xformat("there is no profile '%s'; did you mean '%s'?", name, guess.meant);
    AUTO_FREE char *path = user_profile_path(places, name);

    return xformat("there is no profile '%s'; choose one from 'enclos profiles', or write %s", name,
                   path);
}
