#include "launcher/run/hide_advice.h"

#include <ctype.h>
#include <fcntl.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/path.h"
#include "launcher/policy/decide.h"
#include "launcher/policy/secret_files.h"
#include "launcher/policy/tree_walk.h"

#define MAX_FILES_SHOWN ((size_t)10)

static void add_ignore(struct buf *ignores, const char *pattern, const char *top)
{
    if (!path_within(span_str(pattern), top) || strpbrk(pattern, "\r\n") || !pattern[strlen(top)])
        return;
    buf_format(ignores, "\n%s\n", pattern + strlen(top));
}

void hide_from_git(struct plan *plan)
{
    struct hidden *hidden = plan->setup.rules.hidden;
    AUTO_STRINGS strings paths = {0};
    AUTO_BUF struct buf top = {0};

    path_pattern_quote(&top, plan->setup.workspace);
    FOR_EACH(rule, hidden_rules(hidden))
        if (rule->kind != HIDE_WAYSIDE)
            add_ignore(&plan->git.ignores, rule->text, buf_str(&top));
    hidden_paths(hidden, &paths);
    FOR_EACH(path, &paths) {
        AUTO_BUF struct buf other_name = {0};

        path_pattern_quote(&other_name, *path);
        /* To git, "[id]" in a pattern does not also match that very name. */
        if (!hidden_name(hidden, *path) || strchr(*path, '['))
            add_ignore(&plan->git.ignores, buf_str(&other_name), buf_str(&top));
    }
}

static void warn_of_tracked(const struct plan *plan)
{
    const char *first = NULL;
    size_t count = 0;

    FOR_EACH(file, &plan->changes.launch.files) {
        AUTO_FREE char *path = path_join(plan->setup.workspace, file->path);

        if (file->staged.mode && file->staged.mode != GIT_SYMLINK &&
            hidden_name(plan->setup.rules.hidden, path) && !count++)
            first = file->path;
    }
    if (count == 1)
        note("warning: git tracks %.200s, so hiding it hides nothing: the run can read it from the "
             "repository",
             first);
    else if (count)
        note("warning: git tracks %.200s and %zu more of the hidden files, so hiding them hides "
             "nothing: the run can read them from the repository",
             first, count - 1);
}

/* Only the kernel can make an exec, so there the path can still be swapped. */
static void warn_of_programs(const struct rules *rules)
{
    AUTO_STRINGS strings paths = {0};
    struct stat st;

    hidden_paths(rules->hidden, &paths);
    FOR_EACH(path, &paths) {
        if (lstat(*path, &st) < 0 || !S_ISREG(st.st_mode) || !(st.st_mode & 0111) ||
            !(rights_at(rules, span_str(*path)) & FS_EXECUTE))
            continue;
        note("warning: %.200s is hidden but executable, so a race could show the run a part of it; "
             "'chmod -x' prevents that",
             *path);
        return;
    }
}

/* Each of these is a possible name, so none is an error. */
static const char *likely_mistake(const char *pattern, const char *workspace)
{
    AUTO_FREE char *in_workspace = xformat("%s%s", workspace, pattern);

    if (strchr(path_name(pattern), ','))
        return "commas and braces are taken literally; give each pattern by itself";
    if (path_name(pattern)[0] == '!')
        return "'!' makes no exception; give narrower patterns instead";
    if (access(pattern, F_OK) < 0 && access(in_workspace, F_OK) == 0)
        return "a leading '/' is the machine's root; start it with './'";
    return NULL;
}

static void warn_of_mistakes(const struct plan *plan)
{
    FOR_EACH(rule, hidden_rules(plan->setup.rules.hidden)) {
        const char *mistake = likely_mistake(rule->text, plan->setup.workspace);

        if (mistake && rule->kind == HIDE_PATTERN)
            note("warning: %s may hide nothing: %s", rule->title, mistake);
    }
}

void warn_of_hidden(const struct plan *plan)
{
    if (!plan->setup.rules.hidden)
        return;
    warn_of_mistakes(plan);
    warn_of_tracked(plan);
    warn_of_programs(&plan->setup.rules);
}

struct secret_search {
    const struct plan *plan;
    strings found;
};

static bool is_readable_secret(const struct plan *plan, const char *path)
{
    const struct rules *rules = &plan->setup.rules;
    AUTO_FREE char *target = realpath(path, NULL);
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);

    return target && (rights_at(rules, span_str(target)) & FS_READ_FILE) &&
           !hidden_entry(rules->hidden, target) && !changes_was_tracked(&plan->changes, target) &&
           holds_secret(path, fd);
}

static enum visit collect_secret(void *context, const struct tree_entry *entry)
{
    struct secret_search *search = context;
    const char *name = path_name(entry->path);

    if (S_ISDIR(entry->type))
        return holds_no_secrets(name) ? VISIT_NEXT : VISIT_BELOW;
    if (has_secret_name(name) && is_readable_secret(search->plan, entry->path))
        VEC_PUSH(&search->found, xstrdup(entry->path));
    return VISIT_NEXT;
}

/* Only agents' profiles keep a state. */
static bool has_agent_profile(const struct policy *policy)
{
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_STATE && setting->profile)
            return true;
    return false;
}

/* With a slash, it hides only this file. A "?" stands for what the terminal would get escaped. */
static void add_option(struct buf *words, const char *path, const char *current)
{
    bool is_below = current && path_within(span_str(path), current);

    buf_add(words, span_at("--hide", sizeof("--hide")));
    buf_add_str(words, is_below ? "." : "");
    for (const char *c = path + (is_below ? strlen(current) : 0); *c; c++)
        if (strchr("[*?", *c))
            buf_format(words, "[%c]", *c);
        else
            buf_add_byte(words, *c == '\\' || iscntrl((uint8_t)*c) ? '?' : (uint8_t)*c);
    buf_add_byte(words, '\0');
}

void name_secret_files(const struct plan *plan)
{
    struct secret_search search = {.plan = plan};
    struct tree_walk walk = {collect_secret, &search, .entries_left = MAX_SECRET_SEARCH};
    AUTO_BUF struct buf names = {0}, words = {0}, line = {0};
    AUTO_FREE char *current = getcwd(NULL, 0);
    const strings *found = &search.found;

    if (has_agent_profile(&plan->setup.policy))
        walk_tree(&walk, plan->setup.workspace);
    strings_sort(&search.found);
    for (size_t i = 0; i < found->len && i < MAX_FILES_SHOWN; i++) {
        buf_format(&names, "%s%s", i ? ", " : "", found->at[i] + strlen(plan->setup.workspace) + 1);
        add_option(&words, found->at[i], current);
    }
    if (found->len > MAX_FILES_SHOWN)
        buf_format(&names, " and %zu more", found->len - MAX_FILES_SHOWN);
    if (found->len) {
        note("the agent can read %s: %s",
             found->len == 1 ? "a file that looks like a secret" : "files that look like secrets",
             buf_str(&names));
        buf_format(&line, "  to hide %s, add: ", found->len == 1 ? "it" : "them");
        add_command_line(&line, buf_span(&words));
        flush_line(stderr, &line);
    }
    strings_free(&search.found);
}
