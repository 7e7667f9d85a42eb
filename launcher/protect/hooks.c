#include "launcher/protect/hooks.h"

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
#define MAX_HOOK_DEPTH 3     /* hooks keep helpers beside them, as in pre-commit.d/ */

void visit_free(struct visit *visit)
{
    strings_free(&visit->programs);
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
static void guard_untracked(struct survey *survey, const char *path, const strings *tracked)
{
    AUTO_STRINGS strings children = {0};
    struct stat st;

    if (!holds_any(path, tracked))
        rules_add_guard(survey->rules, (struct guard){path, ORIGIN_DEFAULT,
                                                      "git's hooks and configuration", true});
    else if (lstat(path, &st) == 0 && S_ISDIR(st.st_mode))
        survey_list(survey, path, &children);
    FOR_EACH(child, &children)
        guard_untracked(survey, *child, tracked);
}

static void guard(const struct visit *visit, const char *path)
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
    guard_untracked(survey, path, &tracked);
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

static void visit_config_at(struct visit *visit, const char *path, int depth);

static void follow_entry(struct visit *visit, const char *file, struct git_entry entry, int depth)
{
    AUTO_FREE char *text = xmemdup(entry.value.data, entry.value.len);
    AUTO_FREE char *value = expand_home(text, visit->survey->rules->places->home);
    AUTO_FREE char *directory = path_parent(file), *included = path_from(directory, value);
    char *rest = text;

    if (span_is(entry.key, "include.path") || git_key_matches(entry.key, "includeif.*.path"))
        visit_config_at(visit, included, depth + 1);
    if (span_is(entry.key, "core.hookspath") && *value)
        VEC_PUSH(&visit->programs, xstrdup(value));
    /* This one is a command line. */
    for (char *word; span_is(entry.key, "core.fsmonitor") && (word = strsep(&rest, " \t\"'"));)
        if (strchr(word, '/'))
            VEC_PUSH(&visit->programs, expand_home(word, visit->survey->rules->places->home));
}

/* Saves starting git for most files. Section and key names have no escapes. */
static bool may_name_files(const struct buf *text)
{
    return span_has(buf_span(text), '\0') || strcasestr(buf_str(text), "include") ||
           strcasestr(buf_str(text), "hookspath") || strcasestr(buf_str(text), "fsmonitor");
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
    if (!may_name_files(&text))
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

static void note_hooks(struct visit *visit, const char *path, int levels)
{
    AUTO_STRINGS strings children = {0};

    if (S_ISDIR(survey_add_entry(visit->survey, path)) && levels)
        survey_list(visit->survey, path, &children);
    FOR_EACH(child, &children) {
        struct stat st;

        if (str_ends(*child, ".sample"))
            continue;
        /* A link to a directory is no hook, and could lead anywhere. */
        bool is_link = lstat(*child, &st) == 0 && S_ISLNK(st.st_mode) &&
                       (stat(*child, &st) < 0 || !S_ISDIR(st.st_mode));
        AUTO_FREE char *end = is_link ? visit_file(visit, *child) : NULL;

        note_hooks(visit, end ? end : *child, levels - 1);
    }
}

void visit_hooks(struct visit *visit, const char *path)
{
    AUTO_FREE char *end = visit_path(visit, path);
    AUTO_FREE char *dot_git = end ? path_join(end, ".git") : NULL;

    if (!end)
        return;
    /* With core.hooksPath at ".", a guard would make the whole work tree read-only. */
    bool is_work_tree = access(dot_git, F_OK) == 0;

    if (!is_work_tree)
        guard(visit, end);
    note_hooks(visit, end, is_work_tree ? 1 : MAX_HOOK_DEPTH);
}
