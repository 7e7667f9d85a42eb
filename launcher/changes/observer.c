#include "launcher/changes/observer.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/changes/edits.h"
#include "launcher/git/roles.h"

struct observer {
    struct open_files open_files;
    pthread_t thread;
    int ruleset;
    int queue[2]; /* a pipe of these messages */
};

struct message {
    struct edit *edit; /* NULL ends the thread */
};

static bool await_message(const struct observer *self, uint64_t deadline)
{
    struct pollfd sources[] = {{.fd = self->queue[0], .events = POLLIN},
                               {.fd = self->open_files.events, .events = POLLIN}};
    uint64_t now = clock_micros(CLOCK_MONOTONIC), left = deadline > now ? deadline - now : 0;
    struct timespec timeout = {(time_t)(left / MICROS_PER_SECOND),
                               (long)(left % MICROS_PER_SECOND * 1000)};

    return ppoll(sources, COUNT(sources), deadline == NEVER ? NULL : &timeout, NULL) > 0 &&
           sources[0].revents;
}

static void *observe(void *context)
{
    struct observer *self = context;
    int error = self->open_files.error = landlock_enter(self->ruleset);
    struct message message;

    close(self->ruleset);
    for (;;) {
        if (!await_message(self, open_files_serve(&self->open_files)) ||
            read(self->queue[0], &message, sizeof(message)) != sizeof(message))
            continue;
        if (!message.edit)
            break;
        if (error)
            message.edit->answer(message.edit, EDIT_NOT_MADE);
        else
            edit_make(&self->open_files, message.edit);
    }
    open_files_finish(&self->open_files);
    return NULL;
}

int observer_start(struct observer **started, struct observations *observations, int ruleset)
{
    struct observer *self = *started = xcalloc(1, sizeof(*self));

    *self = (struct observer){{observations, .events = -1}, .ruleset = ruleset};
    return or_errno(pipe2(self->queue, O_CLOEXEC))
               ?: -pthread_create(&self->thread, NULL, observe, self);
}

/* A move that the observer makes gets its marks once it has succeeded. */
static void note_origin(struct marks *origins, const struct edit *edit, bool is_wanted)
{
    bool is_edit = edit->editor.role & ROLE_WRITES;
    bool has_two_names = edit->kind == EDIT_MOVE || edit->kind == EDIT_LINK;
    /* A file that never had a name can only be its creator's. */
    bool is_new = edit->kind == EDIT_CREATE || edit->kind == EDIT_SYMLINK ||
                  (edit->kind == EDIT_LINK && str_ends(edit->path, DELETED_SUFFIX));

    if (is_new && is_edit)
        marks_set(origins, edit->path, (struct mark){MARK_CREATED, .writer = edit->editor.writer});
    if (has_two_names && !is_wanted)
        marks_set(origins, edit->to, is_edit ? marks_get(origins, edit->path) : NO_MARK);
    if (edit->kind == EDIT_REMOVE || !is_edit || (edit->kind == EDIT_MOVE && !is_wanted))
        marks_set(origins, edit->path, NO_MARK);
}

/* Hook managers save unstaged work as a patch, have git discard it, and apply it again. */
static bool is_step(struct marks *checkouts, const char *path, unsigned role)
{
    if (role & ROLE_APPLIES)
        return !marks_get(checkouts, path).kind;
    if ((role & ROLE_IS_GIT) && !(role & ROLE_WRITES))
        marks_set(checkouts, path, (struct mark){.kind = MARK_CHECKED_OUT});
    return role & (ROLE_WRITES | ROLE_RESOLVES);
}

static void note_touch(const struct observations *observations, const struct edit *edit,
                       const char *path, bool removes)
{
    const struct tree *tree = watching_tree(observations, path);

    if (tree && tree->outer->kind == TREE_WORKSPACE)
        touches_note(observations->touches, path, S_ISDIR(edit->mode), removes);
}

bool observer_wants(struct observer *observer, const struct edit *edit)
{
    const struct observations *observations = observer->open_files.observations;
    const char *to = edit->kind == EDIT_MOVE || edit->kind == EDIT_LINK ? edit->to : NULL;

    if (edit->kind == EDIT_INDEX)
        return edit->editor.role & (ROLE_UNTRACKS | ROLE_STAGES_MODES);
    scope_notice(observations->scope, edit->path);
    if (to)
        scope_notice(observations->scope, to);
    if (edit->kind != EDIT_LINK)
        note_touch(observations, edit, edit->path, edit->kind == EDIT_REMOVE || to);
    if (to)
        note_touch(observations, edit, to, false);
    bool is_wanted =
        (watching_tree(observations, edit->path) || (to && watching_tree(observations, to))) &&
        is_step(observations->checkouts, to ?: edit->path, edit->editor.role);

    note_origin(observations->origins, edit, is_wanted);
    return is_wanted;
}

void observer_submit(struct observer *observer, struct edit *edit)
{
    if (write(observer->queue[1], &(struct message){edit}, sizeof(struct message)) < 0)
        die("cannot reach the monitor's own thread: %m");
}

void observer_notice(struct observer *observer, const char *path)
{
    scope_notice(observer->open_files.observations->scope, path);
}

static const char *advice_on(int error)
{
    if (error == -ENFILE)
        return "the run had too many files open for writing at once; see 'ulimit -n'";
    if (error == -EMFILE || error == -ENOSPC)
        return "inotify is at its limit; raise fs.inotify.max_user_instances and max_user_watches";
    return strerror(-error);
}

void observer_stop(struct observer *observer)
{
    observer_submit(observer, NULL);
    pthread_join(observer->thread, NULL);
    if (observer->open_files.error)
        note("warning: some of the run's changes do not count as its own: %s",
             advice_on(observer->open_files.error));
    if (observer->open_files.observations->history.is_full)
        note("warning: the run reached %d files and changes, and later ones do not count as its "
             "own; split the work among runs",
             MAX_HISTORY);
}
