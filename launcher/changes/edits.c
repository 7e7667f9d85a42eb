#include "launcher/changes/edits.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/changes/index_edits.h"
#include "launcher/git/roles.h"

/* An edit, and what it takes to make it. */
struct job {
    struct open_files *open_files;
    struct observations *observations;
    const struct edit *edit;
};

/* A link that the run puts into the path meanwhile must not send the call to another file. */
static int open_parent(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);

    return open_resolving(AT_FDCWD, parent, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
}

static bool needs_conflict(const struct job *job)
{
    return !(job->edit->editor.role & ROLE_WRITES);
}

static struct file_step begin_with(const struct job *job, struct file *file, struct content before)
{
    return begin_step(job->observations, file, before, job->edit->editor.writer,
                      needs_conflict(job));
}

static struct file_step begin_at(const struct job *job, struct file *file)
{
    open_files_flush(job->open_files, file);
    return begin_with(job, file, inspect_path(job->observations, file, file->path));
}

static void end_with(const struct job *job, struct file *file, struct file_step step,
                     struct content after)
{
    step.after = after;
    history_add(&job->observations->history, file, step);
}

static int open_reader(const char *path)
{
    AUTO_CLOSE int fd =
        open_resolving(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, RESOLVE_NO_SYMLINKS);
    struct stat st;

    return fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) ? take_fd(&fd) : EDIT_NOT_MADE;
}

static void watch(const struct job *job, struct file *file, int reader, bool is_new)
{
    open_files_add(job->open_files, file, reader, is_new, job->edit->editor.writer,
                   needs_conflict(job));
}

static int open_existing(const struct job *job, struct file *file)
{
    AUTO_CLOSE int reader = open_reader(file->path);
    int copy = reader < 0 ? reader : fcntl(reader, F_DUPFD_CLOEXEC, 0);

    if (copy < 0)
        return EDIT_NOT_MADE;
    watch(job, file, copy, false);
    if (job->edit->kind == EDIT_INHERITED)
        return 0;
    int fd = reopen(reader, job->edit->flags & ~(O_CREAT | O_NOFOLLOW));

    if (fd < 0)
        open_files_withdraw(job->open_files, file);
    return fd < 0 ? EDIT_NOT_MADE : fd;
}

static bool has_default_acl(int directory)
{
    return getxattr(fd_link(directory).path, "system.posix_acl_default", NULL, 0) > 0;
}

/* Containers refuse unshare(2), so the umask is the process's. A default ACL overrides any. */
static int create_as_caller(const struct edit *edit, mode_t own_umask)
{
    AUTO_CLOSE int parent = open_parent(edit->path);
    bool umask_differs = (edit->mode & (edit->umask ^ own_umask)) && !has_default_acl(parent);
    mode_t mode = umask_differs ? edit->mode & ~edit->umask : edit->mode;
    int fd = openat(parent, path_name(edit->path), edit->flags | O_EXCL | O_CLOEXEC, mode);

    if (fd >= 0 && umask_differs && (mode & own_umask))
        fchmod(fd, mode);
    return fd < 0 ? EDIT_NOT_MADE : fd;
}

static int create(const struct job *job, struct file *file)
{
    int fd = create_as_caller(job->edit, job->observations->umask);
    AUTO_CLOSE int reader = fd < 0 ? fd : reopen(fd, O_RDONLY);

    if (reader < 0)
        return fd;
    if ((job->edit->flags & O_ACCMODE) != O_RDONLY) {
        watch(job, file, take_fd(&reader), true);
        return fd;
    }
    open_files_drop(job->open_files, file);
    end_with(job, file, begin_with(job, file, NO_FILE),
             inspect_open(job->observations, file, reader));
    return fd;
}

/* As an open and a close, so that another writer is noticed in the same way. */
static int truncate_file(const struct job *job, struct file *file)
{
    AUTO_CLOSE int fd = file ? open_existing(job, file) : EDIT_NOT_MADE;

    if (fd < 0)
        fd = open_resolving(AT_FDCWD, job->edit->path, O_WRONLY | O_NONBLOCK, RESOLVE_NO_SYMLINKS);
    return fd < 0 ? fd : or_errno(ftruncate(fd, job->edit->length));
}

static int make_symlink(const struct job *job, struct file *file)
{
    AUTO_CLOSE int parent = open_parent(file->path);

    if (symlinkat(job->edit->to, parent, path_name(file->path)) < 0)
        return EDIT_NOT_MADE;
    open_files_drop(job->open_files, file);
    end_with(job, file, begin_with(job, file, NO_FILE),
             content_of_link(&job->observations->store, job->edit->to));
    return 0;
}

static int remove_file(const struct job *job, struct file *file)
{
    AUTO_CLOSE int parent = open_parent(file->path);
    struct file_step step = begin_at(job, file);

    if (unlinkat(parent, path_name(file->path), 0) < 0)
        return EDIT_NOT_MADE;
    open_files_move(job->open_files, file, NULL);
    end_with(job, file, step, NO_FILE);
    return 0;
}

static int change_mode(const struct job *job, struct file *file)
{
    uint32_t mode = job->edit->mode & S_IXUSR ? GIT_EXECUTABLE : GIT_REGULAR;

    if (open_files_set_mode(file, mode, job->edit->editor.writer))
        return 0;
    struct content after = inspect_path(job->observations, file, file->path), before = after;

    before.version.mode = mode == GIT_REGULAR ? GIT_EXECUTABLE : GIT_REGULAR;
    if (after.version.mode == mode)
        end_with(job, file, begin_with(job, file, before), after);
    return 0;
}

/* One file on its way to another name. Either end is NULL if it is not watched. */
struct passage {
    const char *old_path, *new_path;
    struct file *from, *to;
    struct file_step arrival;
};

static struct passage passage_between(const struct job *job, const char *old_path,
                                      const char *new_path)
{
    struct passage passage = {old_path, new_path, watched_file(job->observations, old_path),
                              .to = watched_file(job->observations, new_path)};

    if (passage.from)
        open_files_flush(job->open_files, passage.from);
    return passage;
}

/* What comes from a place that is not watched is the run's only if the run put it there. */
static void arrive(const struct job *job, const struct passage *passage, struct content content)
{
    struct history *history = &job->observations->history;
    struct mark mark = marks_get(job->observations->origins, passage->old_path);
    struct file *source = passage->from ?: mark.kind == MARK_MOVED_OUT ? mark.source : NULL;
    struct file_step step = passage->arrival;

    step.after = content;
    step.stamp = (passage->from ?: passage->to)->stamp;
    open_files_move(job->open_files, passage->to, NULL);
    if (source) {
        history_add_moved(history, passage->to, step, source);
    } else if (mark.kind == MARK_CREATED) {
        int reader = open_reader(passage->new_path);

        step.writers = (struct writers){{mark.writer}, 1};
        writers_add(&step.writers, job->edit->editor.writer);
        history_add(history, passage->to, step);
        if (reader >= 0)
            open_files_adopt(job->open_files, passage->to, reader, mark.writer);
    }
}

static struct mark mark_for_departure(struct file *file, const struct content *content)
{
    if (history_hand_on(file, content))
        return (struct mark){MARK_CREATED, .writer = file->last->writers.at[0]};
    return (struct mark){MARK_MOVED_OUT, .source = file};
}

static void complete(const struct job *job, const struct passage *passage)
{
    struct marks *marks = job->observations->origins;
    struct file *from = passage->from, *to = passage->to;
    struct content content = NO_FILE;

    if (to || from)
        content = inspect_moved(job->observations, from ?: to, passage->new_path);
    struct mark mark =
        from ? mark_for_departure(from, &content) : marks_get(marks, passage->old_path);

    if (to)
        arrive(job, passage, content);
    /* A watched place may yet turn out to be ignored. */
    marks_set(marks, passage->new_path,
              !to || (to->last && to->last->is_from_nothing) ? mark : NO_MARK);
    if (job->edit->kind != EDIT_MOVE)
        return;
    marks_set(marks, passage->old_path, NO_MARK);
    if (from) {
        open_files_move(job->open_files, from, to);
        end_with(job, from, begin_with(job, from, content), NO_FILE);
    }
}

static bool is_listed(const strings *names, const char *wanted)
{
    FOR_EACH(name, names)
        if (strcmp(*name, wanted) == 0)
            return true;
    return false;
}

/* For a directory that has moved. The files of a work tree in it have the names that they had. */
static void complete_below(const struct job *job, const char *old_path, const char *new_path)
{
    AUTO_STRINGS strings names = {0};

    if (list_directory(AT_FDCWD, new_path, &names) || is_listed(&names, ".git"))
        return;
    FOR_EACH(name, &names) {
        AUTO_FREE char *from = path_join(old_path, *name), *to = path_join(new_path, *name);
        struct stat st;

        if (lstat(to, &st) < 0)
            continue;
        if (S_ISDIR(st.st_mode)) {
            complete_below(job, from, to);
            continue;
        }
        struct passage passage = passage_between(job, from, to);

        if (passage.to)
            passage.arrival = begin_with(job, passage.to, NO_FILE);
        complete(job, &passage);
    }
}

int rename_or_link(const struct edit *edit)
{
    const char *source = edit->staged ?: edit->path;
    AUTO_CLOSE int to = open_parent(edit->to);

    if (edit->kind == EDIT_LINK)
        return linkat(AT_FDCWD, fd_link(edit->fd).path, to, path_name(edit->to), AT_SYMLINK_FOLLOW);
    bool stays = span_equal(parent_span(source), parent_span(edit->to));
    AUTO_CLOSE int from = stays ? -1 : open_parent(source);

    return renameat2(stays ? to : from, path_name(source), to, path_name(edit->to),
                     (unsigned)edit->flags);
}

static int move(const struct job *job)
{
    const struct edit *edit = job->edit;

    if (S_ISDIR(edit->mode)) {
        if (rename_or_link(edit) < 0)
            return EDIT_NOT_MADE;
        scope_forget(job->observations->scope);
        complete_below(job, edit->path, edit->to);
        return 0;
    }
    struct passage passage = passage_between(job, edit->path, edit->to);

    if (passage.to)
        passage.arrival = begin_at(job, passage.to);
    if (rename_or_link(edit) < 0)
        return EDIT_NOT_MADE;
    complete(job, &passage);
    return 0;
}

static int change_file(const struct job *job, struct file *file)
{
    switch (job->edit->kind) {
    case EDIT_CREATE:
        return create(job, file);
    case EDIT_TRUNCATE:
        return truncate_file(job, file);
    case EDIT_SYMLINK:
        return make_symlink(job, file);
    case EDIT_REMOVE:
        return remove_file(job, file);
    case EDIT_MODE:
        return change_mode(job, file);
    default:
        return open_existing(job, file);
    }
}

void edit_make(struct open_files *open_files, struct edit *edit)
{
    struct job job = {open_files, open_files->observations, edit};
    struct file *file = NULL;
    int result = EDIT_NOT_MADE;

    job.observations->checkout.is_fresh = false;
    if (edit->kind == EDIT_INDEX) {
        note_index_edits(job.observations, edit);
    } else if (edit->kind == EDIT_MOVE || edit->kind == EDIT_LINK) {
        result = move(&job);
    } else {
        file = watched_file(job.observations, edit->path);
        if (file || edit->kind == EDIT_TRUNCATE)
            result = change_file(&job, file);
    }
    if (file && result >= 0 && (edit->kind == EDIT_OPEN || edit->kind == EDIT_CREATE))
        open_files_pass(open_files, file, edit, result);
    else
        edit->answer(edit, result);
}
