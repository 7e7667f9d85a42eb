#include "launcher/policy/hidden.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/inotify.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/links.h"
#include "common/path.h"
#include "common/table.h"
#include "launcher/policy/tree_walk.h"

struct hidden {
    hide_rules rules;
    const char *workspace;
    bool is_launched; /* the rules no longer change, and can be read without the lock */
    pthread_mutex_t lock;
    struct table inodes;  /* by identity, to a rule's index */
    struct table numbers; /* of those inodes, to spare most files a statx(2) */
    struct table known_paths;
    strings paths;
    bool is_incomplete, has_hard_links;
    /* The directories in which the user may save a hidden file anew. */
    int events;
    struct table watch_numbers;
    strings watched;
    uint32_t move_cookie; /* of the last rename that took a hidden name away */
    size_t move_rule;
};

/* A removed file's number goes to the next new one, which the time of birth tells apart. */
struct identity {
    uint64_t major, minor, inode, seconds, nanoseconds;
};

static bool identify(int fd, const char *path, struct identity *identity, struct statx *st)
{
    if (statx(fd, path, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, st))
        return false;
    *identity = (struct identity){st->stx_dev_major, st->stx_dev_minor, .inode = st->stx_ino};
    if (st->stx_mask & STATX_BTIME) {
        identity->seconds = (uint64_t)st->stx_btime.tv_sec;
        identity->nanoseconds = st->stx_btime.tv_nsec;
    }
    return true;
}

const hide_rules *hidden_rules(const struct hidden *hidden)
{
    static const hide_rules none;

    return hidden ? &hidden->rules : &none;
}

static const struct hide_rule *rule_with(const struct hidden *hidden, struct span path,
                                         enum match least)
{
    FOR_EACH(rule, hidden_rules(hidden))
        if (path_pattern_match(&rule->pattern, path) >= least)
            return rule;
    return NULL;
}

/* A file that the user has just replaced can still be open, or be about to be. */
const struct hide_rule *hidden_name(const struct hidden *hidden, const char *path)
{
    if (!hidden)
        return NULL;
    struct span name = span_str(path);
    const struct hide_rule *rule = rule_with(hidden, name, MATCH_WHOLE);

    if (rule || !str_ends(path, DELETED_SUFFIX))
        return rule;
    return rule_with(hidden, span_head(name, name.len - strlen(DELETED_SUFFIX)), MATCH_WHOLE);
}

const struct hide_rule *hidden_behind(const struct hidden *hidden, const char *path)
{
    return rule_with(hidden, span_str(path), MATCH_ON_THE_WAY);
}

/* Learning which inodes are hidden. All of this runs under the lock, or before the launch. */

static size_t index_of(const struct hidden *self, const struct hide_rule *rule)
{
    return (size_t)(rule - self->rules.at);
}

static void watch(struct hidden *self, const char *directory)
{
    int number = inotify_add_watch(self->events, directory,
                                   IN_CREATE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW);

    if (number < 0 && errno == ENOSPC && !self->is_launched)
        die("cannot watch the hidden files: inotify is at its limit; raise "
            "fs.inotify.max_user_watches");
    if (number < 0)
        return;
    size_t index = *table_add(&self->watch_numbers, SPAN_OF(number), self->watched.len);

    if (index == self->watched.len)
        VEC_PUSH(&self->watched, NULL);
    free(self->watched.at[index]);
    self->watched.at[index] = xstrdup(directory);
}

/* Returns the file's mode, or 0 if it is missing. */
static mode_t learn_inode(struct hidden *self, const char *path, size_t rule)
{
    struct identity identity;
    struct statx st;

    if (!identify(AT_FDCWD, path, &identity, &st))
        return 0;
    if (self->inodes.len == MAX_HIDDEN_FILES && !table_get(&self->inodes, SPAN_OF(identity))) {
        self->is_incomplete = true;
        return 0;
    }
    table_add(&self->inodes, SPAN_OF(identity), rule);
    table_add(&self->numbers, SPAN_OF(identity.inode), 0);
    self->has_hard_links |= !S_ISDIR(st.stx_mode) && st.stx_nlink > 1;
    if (S_ISDIR(st.stx_mode))
        watch(self, path);
    return st.stx_mode;
}

struct search {
    struct hidden *hidden;
    size_t rule;
};

static void search_below(struct search search, const char *top,
                         enum visit (*visit)(void *, const struct tree_entry *))
{
    struct tree_walk walk = {visit, &search, .entries_left = MAX_HIDE_SEARCH};

    walk_tree(&walk, top);
    search.hidden->is_incomplete |= walk.ran_out;
}

static enum visit learn_content(void *context, const struct tree_entry *entry)
{
    const struct search *search = context;

    return learn_inode(search->hidden, entry->path, search->rule) ? VISIT_BELOW : VISIT_NEXT;
}

static void add_rule(struct hidden *self, struct hide_rule rule)
{
    char *text = path_pattern_text(&rule.pattern);

    FOR_EACH(known, &self->rules) {
        if (strcmp(known->text, text) == 0 && known->kind <= rule.kind) {
            path_pattern_free(&rule.pattern);
            free(text);
            return;
        }
    }
    if (self->rules.len == MAX_HIDE_PATTERNS)
        die("%s: a run can hide %d patterns, counting the symbolic links that they meet; hide a "
            "directory or use a wildcard instead",
            rule.title, MAX_HIDE_PATTERNS);
    rule.text = text;
    VEC_PUSH(&self->rules, rule);
}

struct link_walk {
    struct hidden *hidden;
    struct hide_rule cause;
};

static void add_wayside(void *context, const char *link)
{
    const struct link_walk *walk = context;

    if (!hidden_name(walk->hidden, link))
        add_rule(walk->hidden, (struct hide_rule){{.base = xstrdup(link)},
                                                  NULL,
                                                  walk->cause.origin,
                                                  walk->cause.title,
                                                  HIDE_WAYSIDE});
}

/* At the launch the target gets a rule, so that it too can be saved anew. */
static void learn_target(struct hidden *self, const char *link, size_t rule)
{
    struct link_walk walk = {self, self->rules.at[rule]};
    AUTO_FREE char *target = follow_links(link, self->is_launched ? NULL : add_wayside, &walk);

    /* A link to /dev/null is a way to switch a file off. */
    if (!target || path_within(span_str(target), "/dev"))
        return;
    if (self->is_launched)
        learn_inode(self, target, rule);
    else if (!hidden_name(self, target))
        add_rule(
            self,
            (struct hide_rule){
                {.base = xstrdup(target)}, NULL, walk.cause.origin, walk.cause.title, HIDE_TARGET});
}

/* A link inside a hidden directory is not followed: a virtualenv has one to the system's Python. */
static void learn(struct hidden *self, const char *path, size_t rule)
{
    AUTO_FREE char *parent = path_parent(path);
    mode_t mode = learn_inode(self, path, rule);

    if (S_ISDIR(mode))
        search_below((struct search){self, rule}, path, learn_content);
    if (!mode || hidden_name(self, parent))
        return;
    watch(self, parent);
    if (*table_add(&self->known_paths, span_str(path), self->paths.len) == self->paths.len)
        VEC_PUSH(&self->paths, xstrdup(path));
    if (S_ISLNK(mode))
        learn_target(self, path, rule);
}

static enum visit learn_match(void *context, const struct tree_entry *entry)
{
    const struct search *search = context;
    enum match match =
        path_pattern_match(&search->hidden->rules.at[search->rule].pattern, span_str(entry->path));

    if (match == MATCH_WHOLE)
        learn(search->hidden, entry->path, search->rule);
    return match == MATCH_WHOLE || match == MATCH_NONE ? VISIT_NEXT : VISIT_BELOW;
}

/* The list of rules grows meanwhile. */
static void search_by_name(struct hidden *self)
{
    for (size_t i = 0; i < self->rules.len; i++) {
        struct path_pattern pattern = self->rules.at[i].pattern;
        AUTO_FREE char *parent = path_parent(pattern.base);

        if (self->rules.at[i].kind == HIDE_WAYSIDE)
            continue;
        watch(self, pattern.names.len ? pattern.base : parent);
        if (path_pattern_match(&pattern, span_str(pattern.base)) == MATCH_WHOLE)
            learn(self, pattern.base, i);
        else
            search_below((struct search){self, i}, pattern.base, learn_match);
    }
}

static const struct hide_rule *rule_of_inode(const struct hidden *self, int fd, const char *path,
                                             uint64_t inode)
{
    struct identity identity;
    struct statx st;

    if (!table_get(&self->numbers, SPAN_OF(inode)) || !identify(fd, path, &identity, &st))
        return NULL;
    const size_t *index = table_get(&self->inodes, SPAN_OF(identity));

    return index ? &self->rules.at[*index] : NULL;
}

static enum visit learn_other_name(void *context, const struct tree_entry *entry)
{
    struct hidden *self = ((struct search *)context)->hidden;
    const struct hide_rule *rule = rule_of_inode(self, AT_FDCWD, entry->path, entry->inode);

    if (rule)
        learn(self, entry->path, index_of(self, rule));
    return rule ? VISIT_NEXT : VISIT_BELOW;
}

/* The file may have moved on already, as when an editor saves twice, and keeps a backup. */
static void note_event(struct hidden *self, const struct inotify_event *event)
{
    const size_t *index = table_get(&self->watch_numbers, SPAN_OF(event->wd));

    if (event->mask & IN_Q_OVERFLOW)
        search_by_name(self);
    if (!index || !event->len)
        return;
    AUTO_FREE char *path = path_join(self->watched.at[*index], event->name);
    const struct hide_rule *rule = hidden_name(self, path);

    if (rule && (event->mask & IN_MOVED_FROM)) {
        self->move_cookie = event->cookie;
        self->move_rule = index_of(self, rule);
    } else if (rule) {
        learn(self, path, index_of(self, rule));
    } else if (event->cookie && event->cookie == self->move_cookie) {
        learn(self, path, self->move_rule);
    }
}

/* The kernel queues an event before the call that caused it returns. */
static void lock_and_catch_up(struct hidden *self)
{
    _Alignas(struct inotify_event) char events[4 * KIB];

    pthread_mutex_lock(&self->lock);
    for (ssize_t len; (len = read(self->events, events, sizeof(events))) > 0;) {
        for (const char *at = events; at < events + len;) {
            const struct inotify_event *event = (const void *)at;

            note_event(self, event);
            at += sizeof(*event) + event->len;
        }
    }
}

/* A last link stays as it is, since both it and its target are to be hidden. */
static void add_setting(struct hidden *self, const struct setting *setting)
{
    struct hide_rule rule = {path_pattern_parse(setting->value), .origin = setting->origin,
                             .title = setting->title};
    AUTO_FREE char *typed = rule.pattern.base, *parent = path_parent(typed);
    bool follows_last = rule.pattern.names.len || name_is_dots(path_name(typed));
    AUTO_FREE char *end =
        follow_links(follows_last ? typed : parent, add_wayside, &(struct link_walk){self, rule});

    if (!end)
        die("%s: the path is too long, or has too many links", setting->title);
    rule.pattern.base = follows_last ? xstrdup(end) : path_join(end, path_name(typed));
    add_rule(self, rule);
}

struct hidden *hidden_new(const struct policy *policy, const char *workspace)
{
    if (!policy_switch(policy, KEY_HIDE))
        return NULL;
    struct hidden *self = xcalloc(1, sizeof(*self));

    *self = (struct hidden){.workspace = workspace,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    if (self->events < 0)
        die("cannot watch the hidden files: %m; raise fs.inotify.max_user_instances");
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_HIDE)
            add_setting(self, setting);
    search_by_name(self);
    self->is_launched = true;
    if (self->has_hard_links)
        search_below((struct search){.hidden = self}, workspace, learn_other_name);
    if (self->is_incomplete)
        die("a run can hide %d files, and look for them among %d; narrow the patterns of 'hide', "
            "as in ./NAME, or grant less instead",
            MAX_HIDDEN_FILES, MAX_HIDE_SEARCH);
    return self;
}

static const struct hide_rule *hidden_inode(struct hidden *self, int fd, const char *path,
                                            uint64_t inode)
{
    lock_and_catch_up(self);
    const struct hide_rule *rule = rule_of_inode(self, fd, path, inode);

    pthread_mutex_unlock(&self->lock);
    return rule;
}

const struct hide_rule *hidden_file(struct hidden *hidden, const char *path, int fd,
                                    const struct stat *st)
{
    const struct hide_rule *rule = hidden_name(hidden, path);

    return rule || !hidden || fd < 0 ? rule : hidden_inode(hidden, fd, "", st->st_ino);
}

const struct hide_rule *hidden_entry(struct hidden *hidden, const char *path)
{
    const struct hide_rule *rule = hidden_name(hidden, path);
    struct stat st;

    if (rule || !hidden || lstat(path, &st) < 0)
        return rule;
    return hidden_inode(hidden, AT_FDCWD, path, st.st_ino);
}

struct directory_move {
    const struct hidden *hidden;
    const char *from, *to;
};

static enum visit stop_at_hidden(void *context, const struct tree_entry *entry)
{
    const struct directory_move *move = context;
    AUTO_FREE char *moved = xformat("%s%s", move->to, entry->path + strlen(move->from));

    if (hidden_name(move->hidden, entry->path) || hidden_name(move->hidden, moved) ||
        (S_ISLNK(entry->type) && hidden_behind(move->hidden, moved)) ||
        rule_of_inode(move->hidden, AT_FDCWD, entry->path, entry->inode))
        return VISIT_NO_MORE;
    return VISIT_BELOW;
}

bool hidden_moves_along(struct hidden *hidden, const char *from, const char *to)
{
    struct tree_walk walk = {stop_at_hidden, &(struct directory_move){hidden, from, to},
                             .entries_left = MAX_HIDE_SEARCH};

    if (!hidden)
        return false;
    lock_and_catch_up(hidden);
    walk_tree(&walk, from);
    pthread_mutex_unlock(&hidden->lock);
    return walk.was_stopped || walk.ran_out || walk.missed_directory;
}

bool hidden_search(struct hidden *hidden)
{
    if (!hidden)
        return true;
    lock_and_catch_up(hidden);
    search_by_name(hidden);
    if (hidden->inodes.len)
        search_below((struct search){.hidden = hidden}, hidden->workspace, learn_other_name);
    bool is_complete = !hidden->is_incomplete;

    pthread_mutex_unlock(&hidden->lock);
    return is_complete;
}

void hidden_paths(struct hidden *hidden, strings *paths)
{
    struct stat st;

    if (!hidden)
        return;
    lock_and_catch_up(hidden);
    FOR_EACH(path, &hidden->paths)
        if (hidden_name(hidden, *path) ||
            (lstat(*path, &st) == 0 && rule_of_inode(hidden, AT_FDCWD, *path, st.st_ino)))
            VEC_PUSH(paths, xstrdup(*path));
    pthread_mutex_unlock(&hidden->lock);
}
