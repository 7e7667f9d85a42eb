#include "launcher/run/logins.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/held/gather.h"
#include "launcher/held/login_store.h"
#include "launcher/held/tokens.h"
#include "launcher/state/space.h"

/* One of a login's two files. The kept one is empty after a logout. */
struct copy {
    int parent;
    uint64_t changed; /* zero if it is missing */
    struct buf content;
};

static void copy_free(struct copy *copy)
{
    close_fd(&copy->parent);
    buf_free(&copy->content);
}

static int copy_read(struct copy *copy, const char *top, const char *name)
{
    struct stat st;

    copy->parent = make_parent_below(top, name);
    if (copy->parent < 0)
        return copy->parent;
    AUTO_CLOSE int fd =
        openat(copy->parent, path_name(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 || fstat(fd, &st) < 0)
        return errno == ENOENT ? 0 : -errno;
    copy->changed = micros_of(st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
    return S_ISREG(st.st_mode) ? read_all(fd, MAX_LOGIN_SIZE, &copy->content) : -EINVAL;
}

/*
 * The newer file wins, so a token that was renewed in a run that then crashed is not lost. Times
 * are the last resort, since the clock may have stepped back.
 */
static bool is_newer(const struct login *login, const struct copy *local, const struct copy *kept)
{
    struct digest content = DIGEST(buf_span(&kept->content));

    return digest_equal(&content, &login->given) || local->changed > kept->changed;
}

static int reconcile(struct login *login, const struct copy *local, const struct copy *kept)
{
    const char *name = path_name(login->name);
    bool wins = local->content.len ? is_newer(login, local, kept) : login->was_there;
    struct span content = buf_span(wins ? &local->content : &kept->content);

    login->was_there = content.len;
    login->given = DIGEST(content);
    if (span_equal(buf_span(&local->content), buf_span(&kept->content)))
        return 0;
    if (!wins && !content.len)
        return or_errno(unlinkat(local->parent, name, 0));
    return publish_file(wins ? kept->parent : local->parent, name, content,
                        PUBLISH_REPLACE | PUBLISH_SYNC);
}

enum outcome {
    UNCHANGED,
    KEPT_NEW_LOGIN,
    IGNORED_CHANGE,
};

struct carrying {
    struct login *login;
    struct copy local, kept;
    enum outcome outcome;
};

/* The stand-ins in a workspace outlast a logout, and must never reach the store. */
static int drop_stand_ins(struct carrying *self)
{
    struct buf *content = &self->local.content;

    if (!is_stand_in(buf_str(content)))
        return 0;
    AUTO_JSON json_t *local = login_parse(buf_span(content));

    view_drop_stand_ins(local);
    AUTO_FREE char *rest =
        view_has_tokens(local, &self->login->entries) ? json_dumps(local, JSON_INDENT(2)) : NULL;

    buf_truncate(content, 0);
    buf_add_str(content, rest ?: "");
    self->login->was_there = false;
    return rest ? 0 : or_errno(unlinkat(self->local.parent, path_name(self->login->name), 0));
}

static int let_newer_win(struct carrying *self)
{
    int error = drop_stand_ins(self) ?: reconcile(self->login, &self->local, &self->kept);

    self->login->is_exposed = self->login->was_there;
    return error;
}

static int show_view(struct carrying *self, json_t *kept, json_t *local)
{
    struct login *login = self->login;
    AUTO_JSON json_t *view = view_of(kept, local, &login->entries);
    AUTO_FREE char *text = json_dumps(view, JSON_INDENT(2));

    if (!text)
        return -ENOMEM;
    int error = json_equal(view, local) ? 0
                                        : publish_file(self->local.parent, path_name(login->name),
                                                       span_str(text), PUBLISH_REPLACE);

    FOR_EACH(entry, &login->entries)
        if (!error && has_tokens(kept, entry))
            entry->generation = xstrdup(tokens_generation(kept, entry).text);
    login->is_exposed = error || view_has_others(view, &login->entries);
    login->was_there = false;
    return error;
}

/* Until a login is first held, a workspace may have a token that 0.1.0 renewed and never carried.
 */
static int carry_tokens(struct carrying *self, const char *file)
{
    const token_entries *entries = &self->login->entries;
    AUTO_FREE char *renewals = xformat("%s" RENEWALS_SUFFIX, file);
    AUTO_JSON json_t *local = login_parse(buf_span(&self->local.content));
    AUTO_JSON json_t *before = login_parse(buf_span(&self->kept.content));
    AUTO_JSON json_t *none = json_object();
    bool was_held = access(renewals, F_OK) == 0, was_there = view_has_tokens(before, entries);
    bool is_open = !was_there || (!was_held && view_has_tokens(local, entries));
    int error = is_open ? let_newer_win(self) : 0;
    AUTO_JSON json_t *kept = login_load(file);

    if (error || !view_has_tokens(kept, entries))
        return error;
    if (!is_open && view_adopt(kept, local, entries))
        error = login_save(file, kept);
    if (!was_held)
        error = error ?: login_save(renewals, none);
    self->outcome = !was_there                           ? KEPT_NEW_LOGIN
                    : view_differs(kept, local, entries) ? IGNORED_CHANGE
                                                         : UNCHANGED;
    return error ?: show_view(self, kept, local);
}

static int carry_locked(struct carrying *self, const char *top, const char *store)
{
    struct login *login = self->login;
    AUTO_FREE char *file = path_join(store, login->name);
    AUTO_CLOSE int parent = make_parent_below(store, login->name);
    AUTO_CLOSE int lock = parent < 0 || !login->entries.len ? -1 : login_lock(file, LOCK_EX);
    int error = parent >= 0 && login->entries.len && lock < 0 ? lock : 0;

    error = error ?: copy_read(&self->local, top, login->name);
    error = error ?: copy_read(&self->kept, store, login->name);
    login->is_exposed = self->local.content.len;
    if (error)
        return error;
    return login->entries.len ? carry_tokens(self, file) : let_newer_win(self);
}

static enum outcome carry(struct login *login, const struct setup *setup)
{
    AUTO_FREE char *top = private_state_of(&setup->places, setup->workspace, "");
    AUTO_FREE char *store = path_join(setup->places.state, LOGINS);
    struct carrying self = {login, .local.parent = -1, .kept.parent = -1};
    int error = carry_locked(&self, top, store);

    if (error) {
        bool is_oversized =
            self.local.content.len > MAX_LOGIN_SIZE || self.kept.content.len > MAX_LOGIN_SIZE;

        /* The copies still differ, and a missing one is no logout. */
        *login = (struct login){login->name, login->entries, .is_exposed = login->is_exposed};
        note("warning: cannot carry the login %s%s between workspaces: %s%s", top, login->name,
             is_oversized ? "it is larger than " TEXT_OF(MAX_LOGIN_MIB) " MiB"
             : error == -EINVAL || error == -ELOOP ? "it is not a regular file"
                                                   : strerror(-error),
             error == -ENOSPC || error == -EDQUOT ? advice_on_space(error)
                                                  : "; remove it, and log in again");
    }
    copy_free(&self.local);
    copy_free(&self.kept);
    return error ? UNCHANGED : self.outcome;
}

void logins_begin(login_list *logins, const struct setup *setup, struct held *held)
{
    const struct policy *policy = &setup->policy;

    FOR_EACH(setting, &policy->list) {
        struct login login = {.name = setting->value};

        if (setting->key != KEY_LOGIN ||
            policy_find(policy, KEY_LOGIN, span_str(login.name)) != setting)
            continue;
        FOR_EACH(entry, &policy->list)
            if (entry->key == KEY_TOKENS && strcmp(entry->value, login.name) == 0)
                VEC_PUSH(&login.entries, login_of(entry, &setup->places));
        carry(&login, setup);
        bool is_kept = false;

        FOR_EACH(entry, &login.entries)
            is_kept |= entry->generation != NULL;
        /* If the user logs in now, the next launch may put stand-ins in its place. */
        FOR_EACH(entry, &login.entries)
            if (entry->generation || !is_kept)
                VEC_PUSH(&held->credentials, *entry);
        VEC_PUSH(logins, login);
    }
}

void logins_end(login_list *logins, const struct setup *setup, bool is_quiet)
{
    FOR_EACH(login, logins) {
        enum outcome outcome = carry(login, setup);

        if (outcome == KEPT_NEW_LOGIN && !is_quiet)
            note("the new login is kept for all workspaces; later runs get only a stand-in");
        if (outcome == IGNORED_CHANGE)
            note(
                "warning: a run cannot replace or remove the login that others share, so it stays; "
                "'enclos logout %s' removes it",
                login->entries.at[0].profile ?: "PROFILE");
    }
}
