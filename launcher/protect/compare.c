#include "launcher/protect/compare.h"

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/git/command.h"
#include "launcher/git/config_edit.h"
#include "launcher/git/keys.h"
#include "launcher/git/layout.h"
#include "launcher/policy/decide.h"

#define MAX_QUESTIONS 200 /* to git, about whether a file is tracked */

struct comparison {
    const struct survey *before;
    change_fn *on_change;
    void *context;
    size_t questions;
};

/* One path, and what each survey has of it. One of the two may be NULL. */
struct pair {
    const char *path;
    const struct fact *before, *after;
    bool guarded;
};

/* A hook that the run committed, or that came with a branch, shows in the diff. */
static bool is_tracked(struct comparison *comparison, const struct pair *pair)
{
    const char *workspace = comparison->before->workspace;
    AUTO_STRINGS strings files = {0};

    if (table_get(&comparison->before->tracked, span_str(pair->path)))
        return true;
    if (pair->guarded || !pair->after || pair->after->kind == FACT_CONFIG ||
        !git_can_track(pair->path) || !path_within(span_str(pair->path), workspace) ||
        comparison->questions++ >= MAX_QUESTIONS)
        return false;
    git_list_tracked(workspace, pair->path, &files);
    return files.len == 1 && strcmp(files.at[0], pair->path) == 0;
}

static void report(struct comparison *comparison, const struct pair *pair,
                   Enclog__Protected__How how, struct span key)
{
    struct protected_change change = {how, is_tracked(comparison, pair), pair->path, key, NULL};

    comparison->on_change(comparison->context, &change);
}

static Enclog__Protected__How how_of(bool was_there, bool is_there)
{
    if (was_there && is_there)
        return ENCLOG__PROTECTED__HOW__CHANGED;
    return is_there ? ENCLOG__PROTECTED__HOW__ADDED : ENCLOG__PROTECTED__HOW__REMOVED;
}

static bool list_keys(const struct fact *fact, struct span *listing)
{
    return (!fact || fact->kind == FACT_CONFIG) &&
           !git_config_list(fact ? fact->text : SPAN_LITERAL(""), listing);
}

/* Every new submodule has core.worktree. In an existing repository it redirects checkouts. */
static bool entry_matters(const struct pair *pair, const struct config_diff *diff,
                          struct git_entry entry, enum side side)
{
    if (side == BEFORE)
        return pair->guarded && git_key_class(entry.key) == GIT_KEY_UNKNOWN;
    if (git_entry_class(entry) != GIT_KEY_UNKNOWN ||
        config_edit_connects_submodule(diff, entry, pair->path))
        return false;
    return pair->guarded || (!git_value_is_harmless(entry.value) &&
                             (pair->before || !span_is(entry.key, "core.worktree")));
}

static void report_keys(struct comparison *comparison, const struct pair *pair,
                        const struct config_diff *diff)
{
    AUTO_FREE bool *matters = xcalloc(diff->keys.len + 1, sizeof(*matters));

    for (enum side side = BEFORE; side < SIDES; side++) {
        struct span listing = diff->listings[side];

        for (struct git_entry entry; config_diff_next(diff, &listing, &entry);)
            matters[config_diff_find(diff, entry.key) - diff->keys.at] |=
                entry_matters(pair, diff, entry, side);
    }
    FOR_EACH(state, &diff->keys) {
        AUTO_BUF struct buf name = {0};

        if (!matters[state - diff->keys.at])
            continue;
        git_add_key_name(&name, state->key);
        report(comparison, pair, how_of(state->present[BEFORE], state->present[AFTER]),
               buf_span(&name));
    }
}

/* The monitor refuses it, so it is the user's own doing or a race. That is no cause to reject. */
static void flag_redirect(struct comparison *comparison, const struct pair *pair,
                          const struct config_diff *diff)
{
    const struct repository_config *config = survey_find_config(comparison->before, pair->path);
    struct config_owners owners = {0};

    if (!config)
        return;
    config_owners_learn(&owners, buf_span(&config->entries));
    if (config_edit_redirect(&owners, diff).len)
        comparison->on_change(comparison->context,
                              &(struct protected_change){ENCLOG__PROTECTED__HOW__CHANGED,
                                                         .path = pair->path,
                                                         .flagged_as = "where git pushes"});
    config_owners_free(&owners);
}

/* The user may well push or add a remote in another terminal. Fails if git cannot tell the keys. */
static bool compare_by_key(struct comparison *comparison, const struct pair *pair)
{
    struct span before, after;

    if (!list_keys(pair->before, &before) || !list_keys(pair->after, &after))
        return false;
    AUTO_DIFF struct config_diff diff = config_diff_of(before, after);

    report_keys(comparison, pair, &diff);
    flag_redirect(comparison, pair, &diff);
    return true;
}

/* Without "commondir" alone, what is left would be a repository with settings of its own. */
static bool went_with_its_worktree(const struct pair *pair)
{
    AUTO_FREE char *directory = path_parent(pair->path);
    struct stat st;

    return !pair->after && span_ends(parent_span(directory), SPAN_LITERAL("/worktrees")) &&
           (pair->before->is_pointer || pair->before->kind == FACT_CONFIG) &&
           lstat(directory, &st) < 0 && errno == ENOENT;
}

static bool matters(const struct pair *pair)
{
    if (pair->guarded)
        return !went_with_its_worktree(pair);
    return pair->after &&
           (pair->after->kind != FACT_INERT || (pair->before && !pair->after->is_pointer));
}

/* A new worktree or clone brings the project's scripts along, and so nothing new. */
static bool is_checked_out_again(const struct survey *before, const struct fact *added)
{
    AUTO_FREE char *path =
        added->kind == FACT_ACTIVE ? survey_counterpart(before, added->path) : NULL;
    const struct fact *original = path ? survey_find(before, path) : NULL;

    return original && original->kind == FACT_ACTIVE &&
           digest_equal(&original->state, &added->state);
}

static void compare(struct comparison *comparison, const struct fact *before,
                    const struct fact *after)
{
    const char *path = (after ? after : before)->path;
    struct pair pair = {path, before, after, guard_over(comparison->before->rules, path) != NULL};

    if (before && after && before->kind == after->kind &&
        digest_equal(&before->state, &after->state))
        return;
    if (!before && !pair.guarded && is_checked_out_again(comparison->before, after))
        return;
    if (!matters(&pair) || compare_by_key(comparison, &pair))
        return;
    bool is_hidden = pair.after && pair.after->kind == FACT_HIDDEN;

    report(comparison, &pair, is_hidden ? ENCLOG__PROTECTED__HOW__HIDDEN : how_of(before, after),
           SPAN_LITERAL(""));
}

void compare_surveys(const struct survey *before, const struct survey *after, change_fn *on_change,
                     void *context)
{
    struct comparison comparison = {before, on_change, context, 0};

    FOR_EACH(fact, &after->facts)
        compare(&comparison, survey_find(before, fact->path), fact);
    FOR_EACH(fact, &before->facts)
        if (!survey_find(after, fact->path))
            compare(&comparison, fact, NULL);
}
