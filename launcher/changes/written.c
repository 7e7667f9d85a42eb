#include "launcher/changes/written.h"

#include <pthread.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/path.h"
#include "common/table.h"

enum {
    WROTE_CONTENT = 1 << 0,
    WROTE_MODE = 1 << 1,
    MOVED = 1 << 2, /* with all that is below it */
    WROTE_BELOW = 1 << 3,
    WAS_THERE = 1 << 4,
};

struct written {
    pthread_mutex_t lock;
    const char *workspace, *repository;
    uint64_t launch;
    strings worktrees;
    bool lacks_worktrees;
    struct table marks; /* by canonical path */
};

struct written *written_new(const char *workspace, const char *repository)
{
    struct written *written = xcalloc(1, sizeof(*written));

    pthread_mutex_init(&written->lock, NULL);
    written->launch = clock_micros(CLOCK_REALTIME);
    written->workspace = xstrdup(workspace);
    written->repository = xstrdup(repository);
    return written;
}

static size_t marks_at(const struct written *written, struct span path)
{
    const size_t *marks = table_get(&written->marks, path);

    return marks ? *marks : 0;
}

static bool climb(struct span *path)
{
    const uint8_t *slash = memrchr(path->data, '/', path->len);

    path->len = slash ? (size_t)(slash - path->data) : 0;
    return path->len > 0;
}

static bool is_watched(const struct written *written, struct span path)
{
    FOR_EACH(worktree, &written->worktrees)
        if (path_within(path, *worktree))
            return true;
    return path_within(path, written->workspace) || path_within(path, written->repository);
}

/* The call has not been made yet. */
static bool is_older_than_run(const struct written *written, const char *path)
{
    struct stat st;

    return lstat(path, &st) == 0 && !S_ISDIR(st.st_mode) &&
           micros_of(st.st_ctim.tv_sec, st.st_ctim.tv_nsec) <= written->launch;
}

static void mark(struct written *written, const char *name, size_t marks)
{
    struct span path = span_str(name);

    pthread_mutex_lock(&written->lock);
    bool goes_on = is_watched(written, path);

    if (goes_on && !marks_at(written, path) && is_older_than_run(written, name))
        marks |= WAS_THERE;
    while (goes_on && written->marks.len < MAX_WRITTEN) {
        size_t known = marks_at(written, path);

        table_set(&written->marks, path, known | marks);
        marks = WROTE_BELOW;
        goes_on = !known && climb(&path);
    }
    pthread_mutex_unlock(&written->lock);
}

/* `git worktree add` makes the ".git" file before any other. */
static void watch_new_worktree(struct written *written, const char *gitfile)
{
    pthread_mutex_lock(&written->lock);
    if (written->worktrees.len < MAX_NEW_WORKTREES)
        VEC_PUSH(&written->worktrees, path_parent(gitfile));
    else
        written->lacks_worktrees = true;
    pthread_mutex_unlock(&written->lock);
}

void written_note(struct written *written, const struct action *action)
{
    if (!written)
        return;
    if (action->op == ENCLOG__DENY__OP__CREATE && S_ISREG(action->mode) &&
        str_ends(action->path, "/.git"))
        watch_new_worktree(written, action->path);
    switch (action->op) {
    case ENCLOG__DENY__OP__RENAME:
        mark(written, action->path, S_ISDIR(action->mode) ? MOVED : WROTE_CONTENT);
        mark(written, action->to, S_ISDIR(action->mode) ? MOVED : WROTE_CONTENT);
        return;
    case ENCLOG__DENY__OP__LINK:
        mark(written, action->to, WROTE_CONTENT);
        return;
    case ENCLOG__DENY__OP__WRITE:
    case ENCLOG__DENY__OP__CREATE:
    case ENCLOG__DENY__OP__REMOVE:
        mark(written, action->path, S_ISDIR(action->mode) ? WROTE_BELOW : WROTE_CONTENT);
        return;
    default:
        return;
    }
}

void written_note_mode(struct written *written, const char *path)
{
    if (written)
        mark(written, path, WROTE_MODE);
}

void written_warn_if_full(const struct written *written)
{
    if (written->marks.len == MAX_WRITTEN)
        note("warning: the run wrote %d paths in its repository, and later changes do not count as "
             "its own; split the work among runs",
             MAX_WRITTEN);
    if (written->lacks_worktrees)
        note("warning: the run added more than %d worktrees, and changes in the later ones may not "
             "count as its own; split the work among runs",
             MAX_NEW_WORKTREES);
}

static size_t marks_in(const struct written *written, const char *directory, struct span name)
{
    AUTO_BUF struct buf whole = {0};

    buf_add_str(&whole, directory);
    buf_add_byte(&whole, '/');
    buf_add(&whole, name);
    struct span path = buf_span(&whole);
    size_t marks = marks_at(written, path);

    while (climb(&path) && path.len > strlen(directory))
        marks |= marks_at(written, path) & MOVED;
    return marks;
}

bool written_has_file(const struct written *written, const char *work_tree, struct span path)
{
    return span_is(path, ".") ? marks_at(written, span_str(work_tree))
                              : marks_in(written, work_tree, path);
}

bool written_was_there(const struct written *written, const char *work_tree, struct span path)
{
    return marks_in(written, work_tree, path) & WAS_THERE;
}

bool written_has_object(const struct written *written, const struct git_id *id)
{
    AUTO_FREE char *path = xformat("objects/%.2s/%s", id->hex, id->hex + 2);

    return marks_in(written, written->repository, span_str(path)) & WROTE_CONTENT;
}

/* A reftable has no file for each branch. */
bool written_has_branch(const struct written *written, const char *name)
{
    AUTO_FREE char *path = path_join("refs/heads", name);

    return (marks_in(written, written->repository, span_str(path)) & WROTE_CONTENT) ||
           marks_in(written, written->repository, SPAN_LITERAL("reftable"));
}

bool written_explains(const struct written *written, const char *work_tree,
                      const struct change *change)
{
    size_t enough = WROTE_CONTENT | MOVED;

    if (git_ids_equal(&change->before.id, &change->after.id))
        enough |= WROTE_MODE;
    if (change->before.mode == GIT_SUBMODULE || change->after.mode == GIT_SUBMODULE)
        enough |= WROTE_BELOW;
    return marks_in(written, work_tree, change->path) & enough;
}

bool written_explains_elsewhere(const struct written *written, const struct change *change)
{
    FOR_EACH(worktree, &written->worktrees)
        if (written_explains(written, *worktree, change))
            return true;
    return false;
}
