#include "launcher/protect/repositories.h"

#include "common/cleanup.h"
#include "common/file.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/git/config.h"
#include "launcher/git/layout.h"
#include "launcher/git/url.h"
#include "launcher/policy/decide.h"
#include "launcher/protect/hooks.h"
#include "launcher/protect/search.h"

struct census {
    struct survey *survey;
    struct visit user; /* the configuration that applies to every repository */
    strings guarded;   /* the git directories of the work trees at the top */
};

/* A worktree that lies in a writable place may be an earlier run's, and this run may remove it. */
static bool is_guarded(const struct census *census, const char *git_directory)
{
    AUTO_FREE char *file = path_join(git_directory, "gitdir"), *back = NULL;
    bool is_inside = false;

    FOR_EACH(top, &census->guarded) {
        if (strcmp(*top, git_directory) == 0)
            return true;
        is_inside |= path_within(span_str(git_directory), *top);
    }
    if (!is_inside || git_read_pointer(file, "", &back))
        return is_inside;
    AUTO_FREE char *dot_git = follow_links(back, NULL, NULL);

    return !dot_git || !is_writable(census->survey->rules, dot_git);
}

/* Returns where ".git" or "commondir" leads, if it is a file that names a directory. */
static char *visit_pointer(struct visit *visit, const char *path, const char *prefix)
{
    AUTO_FREE char *file = visit_file(visit, path), *named = NULL;
    int error = file ? git_read_pointer(path, prefix, &named) : -ENOENT;
    char *target = error ? NULL : visit_path(visit, named);

    if (error == -ENOENT || error == -ENOTDIR)
        return NULL;
    /* What lies in a writable place is surveyed, and speaks for itself. */
    bool is_inert = target ? is_writable(visit->survey->rules, target) : error == -EBADMSG;

    survey_add(visit->survey,
               (struct fact){is_inert ? FACT_INERT : FACT_ACTIVE, file,
                             .state = DIGEST(span_str(named ? named : "")), .is_pointer = true});
    return target;
}

/* Without a base, only what has an absolute path. */
static void visit_programs(struct visit *visit, const struct visit *named_by, const char *base)
{
    FOR_EACH(place, &named_by->hook_places) {
        AUTO_FREE char *path = path_from(base ?: "/", *place);

        if (base || **place == '/')
            visit_hooks(visit, path);
    }
    FOR_EACH(script, &named_by->scripts)
        if (base || **script == '/')
            visit_script(visit, base ?: "/", *script);
}

static char *git_directory_of(const char *dot_git)
{
    AUTO_FREE char *named = NULL;

    return follow_links(git_read_pointer(dot_git, GITFILE_PREFIX, &named) ? dot_git : named, NULL,
                        NULL);
}

static void visit_git_directory(struct census *census, const char *own, const char *base);

/* These are the names that git tries. */
static void visit_local_remote(struct census *census, const char *base, struct span name)
{
    static const char *const suffixes[] = {"/.git", "", ".git/.git", ".git"};
    const struct rules *rules = census->survey->rules;

    while (name.len > 1 && span_ends(name, SPAN_LITERAL("/")))
        name.len--;
    AUTO_FREE char *typed = xmemdup(name.data, name.len);
    AUTO_FREE char *expanded = git_expand_path(typed, rules->places->home);
    AUTO_FREE char *path = path_from(base, expanded);

    FOR_EACH_IN_ARRAY(suffix, suffixes) {
        AUTO_FREE char *candidate = xformat("%s%s", path, *suffix);
        AUTO_FREE char *own = git_directory_of(candidate);
        AUTO_FREE char *head = own ? path_join(own, "HEAD") : NULL;
        struct stat st;

        if (own && is_writable(rules, own) && lstat(head, &st) == 0 && !is_guarded(census, own))
            visit_git_directory(census, own, own);
    }
}

/* A push to a path runs the hooks there, and the search leaves out the private home. */
static void visit_local_remotes(struct census *census, struct span listing, const char *base)
{
    struct table seen = {0};

    for (struct git_entry entry; git_config_next(&listing, &entry);) {
        struct span path = git_url_path(entry.value);

        if (path.len && !table_get(&seen, path) &&
            (span_ends(entry.key, SPAN_LITERAL("url")) ||
             span_ends(entry.key, SPAN_LITERAL("remote")))) {
            table_set(&seen, path, 0);
            visit_local_remote(census, base, path);
        }
    }
    table_free(&seen);
}

static void visit_configs(struct census *census, struct visit *visit, const char *shared,
                          const char *own)
{
    char *editable[] = {visit_own_config(visit, shared), visit_own_config(visit, own)};

    visit_config(visit, shared);
    visit_config(visit, own);
    FOR_EACH_IN_ARRAY(path, editable) {
        if (*path) {
            survey_add_config(census->survey, *path, buf_span(&census->user.destinations));
            survey_add_config(census->survey, *path, buf_span(&visit->destinations));
        }
        free(*path);
    }
}

/* Hooks run in the base: the work tree, or without one the git directory. */
static void visit_git_directory(struct census *census, const char *own, const char *base)
{
    AUTO_VISIT struct visit visit = {census->survey, .guarded = is_guarded(census, own)};
    AUTO_FREE char *pointer = path_join(own, "commondir");
    AUTO_FREE char *common = visit_pointer(&visit, pointer, "") ?: xstrdup(own);
    AUTO_FREE char *config = path_join(common, "config"), *hooks = path_join(common, "hooks");
    AUTO_FREE char *own_config = path_join(own, "config.worktree");

    visit_configs(census, &visit, config, own_config);
    visit_local_remotes(census, buf_span(&visit.destinations), base);
    visit_hooks(&visit, hooks);
    /* Seen from a git directory that has a work tree, relative names are only for a push. */
    visit.guarded &= base != own;
    visit_programs(&visit, &visit, base);
    visit_programs(&visit, &census->user, base);
}

static void visit_work_tree(struct census *census, const char *work_tree)
{
    AUTO_FREE char *dot_git = path_join(work_tree, ".git"), *expected = git_directory_of(dot_git);
    AUTO_VISIT struct visit visit = {census->survey,
                                     .guarded = expected && is_guarded(census, expected)};
    struct stat st;
    bool is_file = stat(dot_git, &st) == 0 && !S_ISDIR(st.st_mode);
    AUTO_FREE char *own =
        is_file ? visit_pointer(&visit, dot_git, GITFILE_PREFIX) : visit_path(&visit, dot_git);

    if (own)
        visit_git_directory(census, own, work_tree);
}

static void visit_finding(void *census, const char *directory, enum sighting what)
{
    if (what == A_WORK_TREE)
        visit_work_tree(census, directory);
    else
        visit_git_directory(census, directory, directory);
}

static void add_top(struct census *census, const char *work_tree)
{
    AUTO_FREE char *dot_git = path_join(work_tree, ".git"), *named = NULL;
    char *own = git_directory_of(dot_git);

    if (!own)
        return;
    AUTO_FREE char *pointer = path_join(own, "commondir");
    char *common = git_read_pointer(pointer, "", &named) ? NULL : follow_links(named, NULL, NULL);

    VEC_PUSH(&census->guarded, own);
    if (common)
        VEC_PUSH(&census->guarded, common);
    visit_work_tree(census, work_tree);
}

static void visit_user_config(struct visit *visit)
{
    AUTO_FREE char *xdg = xdg_directory("XDG_CONFIG_HOME", ".config");
    AUTO_FREE char *in_xdg = path_join(xdg, "git/config");
    AUTO_FREE char *in_home = path_join(visit->survey->rules->places->home, ".gitconfig");
    const char *files[] = {"/etc/gitconfig", getenv("GIT_CONFIG_SYSTEM"), in_xdg, in_home,
                           getenv("GIT_CONFIG_GLOBAL")};

    FOR_EACH_IN_ARRAY(file, files)
        if (*file && **file == '/')
            visit_config(visit, *file);
    visit_programs(visit, visit, NULL);
}

static bool lies_in_another(const struct rules *rules, const struct rule *inner)
{
    FOR_EACH(rule, &rules->list)
        if (rule != inner && is_surveyed(rule) && path_within(span_str(inner->path), rule->path))
            return true;
    return false;
}

void survey_repositories(struct survey *survey)
{
    struct census census = {survey, .user = {survey, .guarded = true}};

    visit_user_config(&census.user);
    FOR_EACH(rule, &survey->rules->list) {
        AUTO_FREE char *top = is_surveyed(rule) ? git_work_tree_around(rule->path) : NULL;

        if (top)
            add_top(&census, top);
    }
    FOR_EACH(rule, &survey->rules->list)
        if (is_surveyed(rule) && !lies_in_another(survey->rules, rule))
            search_repositories(survey, rule->path, visit_finding, &census);
    visit_free(&census.user);
    strings_free(&census.guarded);
}
