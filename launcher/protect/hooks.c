#include "launcher/protect/hooks.h"

#include <fnmatch.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/git/command.h"
#include "launcher/git/config.h"
#include "launcher/git/layout.h"
#include "launcher/policy/decide.h"

#define MAX_INCLUDE_DEPTH 10 /* git's limit */
/* Of a directory of hooks that no run can write. Only a link in it could lead to what one can. */
#define READ_ONLY_LEVELS 3

void visit_free(struct visit *visit)
{
    strings_free(&visit->hook_places);
    strings_free(&visit->scripts);
    buf_free(&visit->destinations);
    table_free(&visit->seen);
}

static bool holds_any(const char *path, const strings *files)
{
    FOR_EACH(file, files)
        if (path_within(span_str(*file), path))
            return true;
    return false;
}

/* With a guard on a tracked file, `git switch` would half fail. A full table leaves it watched. */
static void guard_untracked(struct survey *survey, const char *path, const char *why,
                            const strings *tracked)
{
    AUTO_STRINGS strings children = {0};
    struct stat st;

    if (!holds_any(path, tracked))
        rules_add_guard(survey->rules, (struct guard){path, ORIGIN_DEFAULT, why, .of_git = true});
    else if (lstat(path, &st) == 0 && S_ISDIR(st.st_mode))
        survey_list(survey, path, &children);
    FOR_EACH(child, &children)
        guard_untracked(survey, *child, why, tracked);
}

static void guard_as(const struct visit *visit, const char *path, const char *why)
{
    struct survey *survey = visit->survey;
    AUTO_STRINGS strings tracked = {0};

    if (!visit->guarded || !survey->adds_guards || !is_writable(survey->rules, path) ||
        guard_over(survey->rules, path))
        return;
    AUTO_FREE char *work_tree = git_can_track(path) ? git_work_tree_around(path) : NULL;

    if (work_tree)
        git_list_tracked(work_tree, path, &tracked);
    if (work_tree && strcmp(work_tree, survey->workspace) == 0)
        FOR_EACH(file, &tracked)
            table_set(&survey->tracked, span_str(*file), 0);
    guard_untracked(survey, path, why, &tracked);
}

static void guard(const struct visit *visit, const char *path)
{
    guard_as(visit, path, "git's hooks and configuration");
}

static void visit_link(void *context, const char *link)
{
    struct visit *visit = context;

    survey_add_entry(visit->survey, link);
    guard(visit, link);
}

char *visit_path(struct visit *visit, const char *path)
{
    char *end = survey_step(visit->survey) ? follow_links(path, visit_link, visit) : NULL;

    if (!end)
        survey_add_hidden(visit->survey, path);
    return end;
}

char *visit_file(struct visit *visit, const char *path)
{
    char *end = visit_path(visit, path);

    if (end)
        guard(visit, end);
    return end;
}

char *visit_own_config(struct visit *visit, const char *path)
{
    struct rules *rules = visit->survey->rules;
    size_t known = rules->guards.len;
    AUTO_FREE char *file = visit_file(visit, path);

    if (file && rules->guards.len > known) {
        struct guard *newest = &rules->guards.at[rules->guards.len - 1];

        newest->is_config = strcmp(newest->path, file) == 0;
    }
    return file && visit->guarded && is_editable_config(rules, file) ? xstrdup(file) : NULL;
}

static void visit_config_at(struct visit *visit, const char *path, int depth);

/* Command lines that git runs by itself in everyday work. */
static const char *const command_keys[] = {
    "core.askpass",       "core.editor",    "core.fsmonitor",
    "core.gitproxy",      "core.pager",     "core.sshcommand",
    "credential*.helper", "diff.*.command", "diff.*.textconv",
    "diff.external",      "filter.*.clean", "filter.*.process",
    "filter.*.smudge",    "gpg*.program",   "gpg.ssh.defaultkeycommand",
    "hook.*.command",     "merge.*.driver", "sequence.editor",
};

static bool is_command_key(struct span key)
{
    FOR_EACH_IN_ARRAY(pattern, command_keys)
        if (git_key_matches(key, *pattern))
            return true;
    return false;
}

/* A start that the shell works out, as in "$(git rev-parse --show-toplevel)/x", is most often the
 * top. */
static void add_script(struct visit *visit, const char *word)
{
    const char *home = visit->survey->rules->places->home;
    struct span rest = span_str(word);

    if (span_skip(&rest, SPAN_LITERAL("$HOME/")) || span_skip(&rest, SPAN_LITERAL("${HOME}/")))
        VEC_PUSH(&visit->scripts, path_join(home, (const char *)rest.data));
    else if (word[0] == '$' && strchr(word, '/'))
        VEC_PUSH(&visit->scripts, xstrdup(strchr(word, '/') + 1));
    else if (word[0] && !strchr("$-%", word[0]))
        VEC_PUSH(&visit->scripts, git_expand_path(word, home));
}

static bool is_interpreter(const char *word)
{
    static const char *const names[] = {"*sh",  "python*", "node", "perl",   "ruby", "php",
                                        "deno", "bun",     "tsx",  "source", "."};

    FOR_EACH_IN_ARRAY(name, names)
        if (fnmatch(*name, path_name(word), 0) == 0 && !str_ends(word, "ssh") &&
            !str_ends(word, ".sh"))
            return true;
    return false;
}

/* Other words are subcommands or data, as "clean" and "package-lock.json" are. */
static bool looks_like_script(const char *word)
{
    static const char *const endings[] = {".sh", ".bash", ".py", ".js",  ".mjs", ".cjs",
                                          ".ts", ".pl",   ".rb", ".awk", ".sed", ".mk"};

    FOR_EACH_IN_ARRAY(ending, endings)
        if (str_ends(word, *ending))
            return true;
    return strchr(word, '/');
}

/* The second split takes a quoted name with spaces whole. */
static void add_scripts(struct visit *visit, const char *command)
{
    static const char *const separators[] = {" \t\n\"'`;&|<>()=!", "\"'"};

    FOR_EACH_IN_ARRAY(set, separators) {
        AUTO_FREE char *copy = xstrdup(command);
        bool follows_interpreter = false;

        for (char *rest = copy, *word; (word = strsep(&rest, *set));) {
            bool follows_output =
                word > copy && word[0] == '/' && strchr(")`\"", command[word - copy - 1]);

            if (follows_interpreter || looks_like_script(word))
                add_script(visit, word);
            if (follows_output)
                add_script(visit, word + 1);
            if (word[0] == '-')
                follows_interpreter &= strcmp(word, "-c") != 0 && strcmp(word, "-m") != 0;
            else if (word[0])
                follows_interpreter = is_interpreter(word);
        }
    }
}

static void follow_path(struct visit *visit, const char *file, struct span key, const char *value,
                        int depth)
{
    AUTO_FREE char *directory = path_parent(file), *included = path_from(directory, value);

    if (!span_is(key, "core.hookspath"))
        visit_config_at(visit, included, depth + 1);
    else if (*value)
        VEC_PUSH(&visit->hook_places, xstrdup(value));
}

static void follow_entry(struct visit *visit, const char *file, struct git_entry entry, int depth)
{
    AUTO_FREE char *text = xmemdup(entry.value.data, entry.value.len);

    if (visit->guarded &&
        (git_key_matches(entry.key, "remote.*") || git_key_matches(entry.key, "branch.*"))) {
        buf_add(&visit->destinations, entry.key);
        buf_format(&visit->destinations, "\n%s%c", text, '\0');
    }
    if (is_command_key(entry.key) && !git_value_is_harmless(entry.value))
        add_scripts(visit, text);
    if (!span_is(entry.key, "core.hookspath") && !span_is(entry.key, "include.path") &&
        !git_key_matches(entry.key, "includeif.*.path"))
        return;
    AUTO_FREE char *path = git_expand_path(text, visit->survey->rules->places->home);

    follow_path(visit, file, entry.key, path, depth);
    if (span_starts(entry.value, SPAN_LITERAL(OPTIONAL_PATH)))
        follow_path(visit, file, entry.key, text, depth);
}

/* Saves starting git for most files. Section and key names have no escapes. */
static bool may_name_files(const struct buf *text)
{
    FOR_EACH_IN_ARRAY(pattern, command_keys)
        if (strcasestr(buf_str(text), strrchr(*pattern, '.') + 1))
            return true;
    return span_has(buf_span(text), '\0') || strcasestr(buf_str(text), "include") ||
           strcasestr(buf_str(text), "hookspath");
}

static void visit_config_at(struct visit *visit, const char *path, int depth)
{
    AUTO_FREE char *file = depth <= MAX_INCLUDE_DEPTH ? visit_file(visit, path) : NULL;
    AUTO_BUF struct buf text = {0};
    struct span listing;

    if (!file || table_get(&visit->seen, span_str(file)))
        return;
    table_set(&visit->seen, span_str(file), 0);
    int error = read_regular_file(file, MAX_CONFIG_SIZE, &text);
    struct stat st;

    if (error && lstat(file, &st) == 0)
        survey_add(visit->survey,
                   (struct fact){FACT_ACTIVE, file, .state = DIGEST(SPAN_OF(st.st_ctim))});
    if (error)
        return;
    survey_add(visit->survey, (struct fact){FACT_CONFIG, file, .state = DIGEST(buf_span(&text)),
                                            .text = buf_span(&text)});
    if (!may_name_files(&text) && !(visit->guarded && strcasestr(buf_str(&text), "remote")))
        return;
    error = git_config_list(buf_span(&text), &listing);
    if (error && error != -EBADMSG && visit->guarded && visit->survey->adds_guards)
        die("git did not get to list %s (%s), so the hooks that it names cannot be protected; "
            "try again",
            file, error == -EINTR ? "it was killed" : strerror(-error));
    for (struct git_entry entry; git_config_next(&listing, &entry);)
        follow_entry(visit, path, entry, depth);
}

void visit_config(struct visit *visit, const char *path)
{
    visit_config_at(visit, path, 0);
}

static void note_hooks(struct visit *visit, const char *path, int level, int last_level)
{
    AUTO_STRINGS strings children = {0};
    struct survey *survey = visit->survey;
    bool is_directory = S_ISDIR(survey_add_entry(survey, path));

    if (is_directory && level < last_level &&
        (level < READ_ONLY_LEVELS || is_writable(survey->rules, path)))
        survey_list(survey, path, &children);
    FOR_EACH(child, &children) {
        struct stat st;

        if (str_ends(*child, ".sample"))
            continue;
        /* A link to a directory is no hook, and could lead anywhere. */
        bool is_link = lstat(*child, &st) == 0 && S_ISLNK(st.st_mode) &&
                       (stat(*child, &st) < 0 || !S_ISDIR(st.st_mode));
        AUTO_FREE char *end = is_link ? visit_file(visit, *child) : NULL;

        note_hooks(visit, end ? end : *child, level + 1, last_level);
    }
}

void visit_hooks(struct visit *visit, const char *path)
{
    AUTO_FREE char *end = visit_path(visit, path);

    if (!end)
        return;
    /* With core.hooksPath at ".", a guard would make the whole work tree read-only. */
    bool is_work_tree = git_is_work_tree(end);

    if (!is_work_tree)
        guard(visit, end);
    note_hooks(visit, end, 0, is_work_tree ? 1 : INT_MAX);
}

static bool names_a_script(const char *word, const char *path)
{
    struct stat st;

    if (stat(path, &st) == 0)
        return S_ISREG(st.st_mode);
    return !strpbrk(word, " *:") && !str_ends(word, "/") && strlen(word) < NAME_MAX;
}

void visit_script(struct visit *visit, const char *base, const char *word)
{
    AUTO_FREE char *path = path_from(base, word);

    if (!names_a_script(word, path))
        return;
    AUTO_FREE char *end = visit_path(visit, path);

    if (!end)
        return;
    guard_as(visit, end, "a command in git's settings names it");
    survey_add_script(visit->survey, end);
}
