#include "launcher/git/config_edit.h"

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/git/keys.h"
#include "launcher/git/layout.h"

static struct digest digest_of_entry(struct git_entry entry)
{
    return DIGEST(entry.key, SPAN_LITERAL("\n"), entry.value);
}

static bool is_remote_destination(struct span key)
{
    return git_key_matches(key, "remote.*.url") || git_key_matches(key, "remote.*.pushurl") ||
           git_key_matches(key, "remote.*.push") || git_key_matches(key, "remote.*.mirror");
}

static bool is_branch_remote(struct span key)
{
    return git_key_matches(key, "branch.*.remote") || git_key_matches(key, "branch.*.pushremote");
}

void config_owners_learn(struct config_owners *owners, struct span listing)
{
    for (struct git_entry entry; git_config_next(&listing, &entry);) {
        struct digest whole = digest_of_entry(entry);

        if (table_get(&owners->written, SPAN_OF(whole)))
            continue;
        size_t number = *table_add(&owners->users, entry.key, owners->values.len);

        if (number == owners->values.len)
            VEC_PUSH(&owners->values, whole);
        owners->values.at[number] = whole;
        if (git_key_matches(entry.key, "remote.*.url") ||
            git_key_matches(entry.key, "remote.*.pushurl"))
            table_set(&owners->names, git_subsection(entry.key), 0);
        if (is_branch_remote(entry.key) || span_is(entry.key, "remote.pushdefault"))
            table_set(&owners->names, entry.value, 0);
        if (git_key_matches(entry.key, "branch.*.pushremote"))
            table_set(&owners->carried, entry.value, 0);
    }
}

void config_owners_credit_run(struct config_owners *owners, const struct config_diff *diff)
{
    struct span listing = diff->listings[AFTER];

    for (struct git_entry entry; config_diff_next(diff, &listing, &entry);) {
        struct digest whole = digest_of_entry(entry);

        table_set(&owners->written, SPAN_OF(whole), 0);
    }
}

void config_owners_free(struct config_owners *owners)
{
    table_free(&owners->users);
    table_free(&owners->names);
    table_free(&owners->carried);
    table_free(&owners->written);
    free(owners->values.at);
}

static bool is_users(const struct config_owners *owners, struct git_entry entry)
{
    const size_t *number = table_get(&owners->users, entry.key);
    struct digest whole = digest_of_entry(entry);

    return number && digest_equal(&owners->values.at[*number], &whole);
}

/* What is known of the branch that a key is about. */
struct branch {
    bool had_remote, had_push_remote; /* from the user */
    bool has_remote, has_push_remote; /* after the change */
};

static struct branch branch_of(const struct config_owners *owners, const struct config_diff *diff,
                               struct span key)
{
    struct span name = git_subsection(key);
    AUTO_FREE char *remote = xformat("branch.%.*s.remote", (int)name.len, (const char *)name.data);
    AUTO_FREE char *push =
        xformat("branch.%.*s.pushremote", (int)name.len, (const char *)name.data);
    const struct key_state *remote_now = config_diff_find(diff, span_str(remote));
    const struct key_state *push_now = config_diff_find(diff, span_str(push));

    return (struct branch){
        table_get(&owners->users, span_str(remote)), table_get(&owners->users, span_str(push)),
        remote_now && remote_now->present[AFTER], push_now && push_now->present[AFTER]};
}

/* With push.default at "upstream", this is the branch that is pushed to. */
static bool merge_redirects(const struct config_owners *owners, struct git_entry entry)
{
    struct span name = entry.value;

    return table_get(&owners->users, entry.key) && !is_users(owners, entry) &&
           !(span_skip(&name, SPAN_LITERAL("refs/heads/")) &&
             span_equal(name, git_subsection(entry.key)));
}

/* A branch may go as a whole, and come back as it was. Renaming it carries its pushRemote along. */
static bool branch_redirects(const struct config_owners *owners, const struct config_diff *diff,
                             struct git_entry entry, enum side side)
{
    struct branch branch = branch_of(owners, diff, entry.key);

    if (branch.had_push_remote && branch.has_remote && !branch.has_push_remote)
        return true;
    if (side == BEFORE)
        return false;
    if (branch.had_remote || branch.had_push_remote)
        return !is_users(owners, entry);
    return git_key_matches(entry.key, "*.pushremote") && !table_get(&owners->carried, entry.value);
}

/* A remote that is named like a URL or a path would stand in for that. */
static bool remote_redirects(const struct config_owners *owners, struct span name)
{
    return table_get(&owners->names, name) || !name.len || span_has(name, ':') ||
           span_has(SPAN_LITERAL("/.~"), name.data[0]);
}

static bool redirects(const struct config_owners *owners, const struct config_diff *diff,
                      struct git_entry entry, enum side side)
{
    if (is_remote_destination(entry.key))
        return remote_redirects(owners, git_subsection(entry.key));
    if (is_branch_remote(entry.key))
        return branch_redirects(owners, diff, entry, side);
    if (git_key_matches(entry.key, "branch.*.merge"))
        return side == AFTER && merge_redirects(owners, entry);
    if (span_is(entry.key, "push.default"))
        return side == AFTER && !span_is(entry.value, "simple") &&
               !span_is(entry.value, "current") && !span_is(entry.value, "nothing");
    return span_is(entry.key, "remote.pushdefault");
}

struct span config_edit_redirect(const struct config_owners *owners, const struct config_diff *diff)
{
    for (enum side side = BEFORE; side < SIDES; side++) {
        struct span listing = diff->listings[side];

        for (struct git_entry entry; config_diff_next(diff, &listing, &entry);)
            if (redirects(owners, diff, entry, side))
                return entry.key;
    }
    return SPAN_LITERAL("");
}

bool config_edit_connects_submodule(const struct config_diff *diff, struct git_entry entry,
                                    const char *path)
{
    const char *modules = strstr(path, "/.git/modules/");

    if (!modules || !span_is(entry.key, "core.worktree") ||
        config_diff_find(diff, entry.key)->present[BEFORE])
        return false;
    AUTO_FREE char *top = xmemdup(path, (size_t)(modules - path)), *own = path_parent(path);
    AUTO_FREE char *value = xmemdup(entry.value.data, entry.value.len);
    AUTO_FREE char *named = path_from(own, value), *work_tree = realpath(named, NULL);
    AUTO_FREE char *back = work_tree ? git_own_directory(work_tree) : NULL;

    return back && strcmp(back, own) == 0 && path_within(span_str(work_tree), top) &&
           git_can_track(work_tree);
}

/*
 * The last value counts, so moving an include past another entry changes a setting. Call this once
 * no such key has other values.
 */
static struct span first_moved_key(const struct config_diff *diff)
{
    struct span before = diff->listings[BEFORE], after = diff->listings[AFTER];

    for (struct git_entry old, new; git_config_next(&before, &old);) {
        if (git_key_class(old.key) == GIT_KEY_FREE)
            continue;
        do {
            if (!git_config_next(&after, &new))
                return old.key;
        } while (git_key_class(new.key) == GIT_KEY_FREE ||
                 !config_diff_find(diff, new.key)->present[BEFORE]);
        if (!span_equal(old.key, new.key))
            return old.key;
    }
    return SPAN_LITERAL("");
}

struct config_refusal config_edit_refusal(const struct config_owners *owners,
                                          const struct config_diff *diff, const char *path)
{
    struct span before = diff->listings[BEFORE], after = diff->listings[AFTER];
    struct span key = config_edit_redirect(owners, diff);
    struct git_entry entry;

    if (key.len)
        return (struct config_refusal){REASON_GIT_PUSH_TARGET, key};
    while (config_diff_next(diff, &after, &entry))
        if (git_entry_class(entry) != GIT_KEY_FREE &&
            !config_edit_connects_submodule(diff, entry, path))
            return (struct config_refusal){REASON_GIT_SETTING, entry.key};
    while (config_diff_next(diff, &before, &entry))
        if (git_key_class(entry.key) != GIT_KEY_FREE)
            return (struct config_refusal){REASON_GIT_SETTING, entry.key};
    key = first_moved_key(diff);
    return (struct config_refusal){key.len ? REASON_GIT_SETTING : NO_REASON, key};
}
