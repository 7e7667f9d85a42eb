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

/* Where nothing is watched, only who created a file is kept. */
static void mark_unwatched(struct scope *scope, const struct edit *edit)
{
    bool is_edit = edit->editor.role & ROLE_WRITES;

    if (edit->kind == EDIT_MOVE || edit->kind == EDIT_LINK)
        scope_mark(scope, edit->to, is_edit ? scope_mark_of(scope, edit->path) : MARK_NONE);
    if (edit->kind == EDIT_CREATE || edit->kind == EDIT_SYMLINK)
        scope_mark(scope, edit->path, is_edit ? MARK_CREATED : MARK_NONE);
    if (edit->kind == EDIT_MOVE || edit->kind == EDIT_REMOVE || !is_edit)
        scope_mark(scope, edit->path, MARK_NONE);
}

bool observer_wants(struct observer *self, const struct edit *edit)
{
    const struct observations *observations = self->open_files.observations;
    const char *to = edit->kind == EDIT_MOVE || edit->kind == EDIT_LINK ? edit->to : NULL;

    if (edit->kind == EDIT_INDEX)
        return edit->editor.role & (ROLE_UNTRACKS | ROLE_STAGES_MODES);
    /* A file that never had a name can only be its creator's. */
    if (edit->kind == EDIT_LINK && str_ends(edit->path, DELETED_SUFFIX))
        scope_mark(observations->scope, edit->path, MARK_CREATED);
    scope_notice(observations->scope, to ?: edit->path);
    if (!watching_tree(observations, edit->path) && !(to && watching_tree(observations, to))) {
        mark_unwatched(observations->scope, edit);
        return false;
    }
    if (edit->editor.role & ROLE_IS_GIT && !(edit->editor.role & ROLE_WRITES))
        scope_mark(observations->scope, to ?: edit->path, MARK_CHECKED_OUT);
    return edit->editor.role & (ROLE_WRITES | ROLE_RESOLVES);
}

void observer_submit(struct observer *self, struct edit *edit)
{
    if (write(self->queue[1], &(struct message){edit}, sizeof(struct message)) < 0)
        die("cannot reach the monitor's own thread: %m");
}

void observer_notice(struct observer *self, const char *path)
{
    scope_notice(self->open_files.observations->scope, path);
}

static const char *advice_on(int error)
{
    if (error == -ENFILE)
        return "the run had too many files open for writing at once; see 'ulimit -n'";
    if (error == -EMFILE || error == -ENOSPC)
        return "inotify is at its limit; raise fs.inotify.max_user_instances and max_user_watches";
    return strerror(-error);
}

void observer_stop(struct observer *self)
{
    observer_submit(self, NULL);
    pthread_join(self->thread, NULL);
    if (self->open_files.error)
        note("warning: some of the run's changes do not count as its own: %s",
             advice_on(self->open_files.error));
    if (self->open_files.observations->history.is_full)
        note("warning: the run reached %d files and changes, and later ones do not count as its "
             "own; split the work among runs",
             MAX_HISTORY);
}
