#include "launcher/protect/compare.h"

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/git/command.h"
#include "launcher/git/config.h"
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

enum side {
    BEFORE,
    AFTER,
    SIDES
};

/* A key, and a hash of its values in order: in the old file, and in the new. */
struct key_state {
    struct span key;
    bool present[SIDES];
    bool may_execute; /* by its values in the new file */
    struct digest values[SIDES];
};

struct key_states {
    struct table numbers;
    VEC(struct key_state) list;
};

static struct key_state *state_of(struct key_states *states, struct span key)
{
    const size_t *known = table_get(&states->numbers, key);

    if (known)
        return &states->list.at[*known];
    table_set(&states->numbers, key, states->list.len);
    VEC_PUSH(&states->list, (struct key_state){.key = key});
    return &states->list.at[states->list.len - 1];
}

static bool add_keys(struct key_states *states, const struct fact *fact, enum side side)
{
    struct span listing;

    if (fact && fact->kind != FACT_CONFIG)
        return false;
    if (git_config_list(fact ? fact->text : SPAN_LITERAL(""), &listing))
        return false;
    for (struct git_entry entry; git_config_next(&listing, &entry);) {
        struct key_state *state = state_of(states, entry.key);

        state->present[side] = true;
        state->may_execute |= side == AFTER && !git_value_is_harmless(entry.value);
        state->values[side] = DIGEST(SPAN_OF(state->values[side]), entry.value);
    }
    return true;
}

/* Every new submodule has core.worktree. In an existing repository it redirects checkouts. */
static bool key_matters(const struct pair *pair, const struct key_state *state)
{
    if (digest_equal(&state->values[BEFORE], &state->values[AFTER]) ||
        git_key_is_harmless(state->key))
        return false;
    return pair->guarded ||
           (state->may_execute && (pair->before || !span_is(state->key, "core.worktree")));
}

/* A subsection can be a URL with a password in it. */
static void add_public_key_name(struct buf *out, struct span key)
{
    const uint8_t *first = memchr(key.data, '.', key.len), *last = memrchr(key.data, '.', key.len);

    if (first == last || !span_has(key, ':')) {
        buf_add(out, key);
        return;
    }
    buf_add(out, span_at(key.data, (size_t)(first - key.data)));
    buf_add_str(out, ".*");
    buf_add(out, span_at(last, key.len - (size_t)(last - key.data)));
}

/* The user may well push or add a remote in another terminal. Fails if git cannot tell the keys. */
static bool compare_by_key(struct comparison *comparison, const struct pair *pair)
{
    struct key_states states = {0};
    bool understood =
        add_keys(&states, pair->before, BEFORE) && add_keys(&states, pair->after, AFTER);

    FOR_EACH(state, &states.list) {
        AUTO_BUF struct buf name = {0};

        if (!understood || !key_matters(pair, state))
            continue;
        add_public_key_name(&name, state->key);
        report(comparison, pair, how_of(state->present[BEFORE], state->present[AFTER]),
               buf_span(&name));
    }
    table_free(&states.numbers);
    free(states.list.at);
    return understood;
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
