#include "audit/review/sensitive.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/cleanup.h"

const struct sensitivity stray_file = {"stray", "it is among the logs, but is not one"};

static const struct sensitivity existing_log = {"log", "an earlier request attached it"};

/* Each pattern is for the names in a path, from any directory on. */
static const struct {
    struct sensitivity sensitivity;
    const char *patterns;
} kinds[] = {
    {{"trust", "it says who is trusted, or what later runs may do"}, ".enclos codeowners"},
    {{"hook", "git or a hook manager acts on it, outside any sandbox"},
     ".gitattributes .githooks .git-hooks .gitmodules .hooks .husky .huskyrc* .lefthook* "
     ".lfsconfig .lintstagedrc* .overcommit.yml .pre-commit-config.y*ml .simple-git-hooks.* "
     "githooks git-hooks lefthook*.* lint-staged.config.*"},
    {{"ci", "CI runs it, perhaps with secrets"},
     "*.gitlab-ci.y*ml .buildkite .ci .circleci .cirrus.yml .drone.yml .forgejo .gitea "
     ".github/actions .github/workflows .gitlab .gitlab-ci* .travis.yml .woodpecker* action.y*ml "
     "appveyor.yml azure-pipelines.y*ml bitbucket-pipelines.yml jenkinsfile*"},
    {{"agent", "coding agents obey it"},
     ".agents .aider* .claude .clinerules .codex .continue .cursor .cursorrules .gemini "
     ".github/agents .github/copilot-instructions.md .github/hooks .github/instructions .mcp.json "
     ".opencode .windsurf* agents.md claude.local.md claude.md gemini.md opencode.json*"},
    {{"editor", "editors or shells act on it when the project is opened"},
     "*.code-workspace .devcontainer* .dir-locals.el .envrc .exrc .helix .idea .mise.toml "
     ".nvim.lua .nvimrc .vimrc .vscode .zed mise.toml"},
};

static bool any_matches(const char *patterns, const char *path)
{
    for (struct span rest = span_str(patterns), word; span_take_until(&rest, ' ', &word);) {
        char pattern[64] = "";

        memcpy(pattern, word.data, span_head(word, sizeof(pattern) - 1).len);
        if (fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    }
    return false;
}

const struct sensitivity *sensitivity_of(struct span path)
{
    AUTO_FREE char *lower = xmemdup(path.data, path.len);

    /* Colleagues may have file systems that ignore case. */
    for (char *c = lower; *c; c++)
        *c = (char)tolower((uint8_t)*c);
    for (struct span rest = span_str(lower), name; span_take_until(&rest, '/', &name);)
        FOR_EACH_IN_ARRAY(kind, kinds)
            if (any_matches(kind->patterns, (const char *)name.data)) /* with all that follows */
                return &kind->sensitivity;
    return NULL;
}

static bool is_attributes_file(const struct git_difference *stored, struct repository *repository)
{
    AUTO_BUF struct buf text = {0};

    return span_is(stored->path, LOG_ATTRIBUTES) &&
           repository_read_blob(repository, &stored->after.id, KIB, &text) == 0 &&
           span_is(buf_span(&text), LOG_ATTRIBUTES_TEXT);
}

const struct sensitivity *sensitivity_of_stored(const struct git_difference *stored,
                                                struct repository *repository)
{
    struct span name = stored->path;

    if (stored->before.mode && (!stored->after.mode || span_ends(name, SPAN_LITERAL(LOG_SUFFIX))))
        return &existing_log;
    if (is_added_log(stored))
        return NULL;
    if (stored->after.mode == GIT_REGULAR &&
        (span_skip(&name, SPAN_LITERAL(CARRIED_CONTENT)) ? span_is(name, stored->after.id.hex)
                                                         : is_attributes_file(stored, repository)))
        return NULL;
    return &stray_file;
}
