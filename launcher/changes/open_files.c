#include "launcher/changes/open_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/statfs.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/path.h"

/* The kernel reports a close a moment before the file stops counting as open. */
#define FIRST_RETRY_MICROS UINT64_C(20)
#define LAST_RETRY_MICROS MICROS_PER_SECOND
/* How far a file's `busy_until` may be ahead before its reading is put off. */
#define BURST_MICROS UINT64_C(100000)

/* Equal events in a row merge. The opens keep one writer's close apart from the next one's. */
#define WATCHED_EVENTS (IN_OPEN | IN_CLOSE)

struct open_file {
    struct file *file;
    struct file_step step; /* without its result */
    uint32_t mode;         /* as the run has it: someone else's chmod makes no event */
    int reader, watch;
    unsigned opens; /* by the run, and not yet closed */
    int openers;    /* opens by anyone less closes by readers; see open_files_pass() */
    bool has_other_writer;
    uint64_t due, retry; /* when to try reading it, and how long to wait if that is too early */
};

static struct open_file *find_watch(const struct open_files *self, int watch)
{
    for (size_t i = self->list.len; i-- > 0;)
        if (self->list.at[i]->watch == watch)
            return self->list.at[i];
    return NULL;
}

static void note_close(struct open_file *open)
{
    uint64_t busy_until = open->file->busy_until;

    if (open->opens)
        open->opens--;
    else
        open->has_other_writer = true;
    open->due = busy_until > BURST_MICROS ? busy_until - BURST_MICROS : 0;
    open->retry = FIRST_RETRY_MICROS;
}

static void note_event(struct open_files *self, const struct inotify_event *event)
{
    struct open_file *open = event->mask & WATCHED_EVENTS ? find_watch(self, event->wd) : NULL;

    if (open && (event->mask & IN_CLOSE_WRITE))
        note_close(open);
    else if (open)
        open->openers += event->mask & IN_OPEN ? 1 : -1;
    if (event->mask & IN_Q_OVERFLOW)
        FOR_EACH(each, &self->list)
            (*each)->has_other_writer = true;
}

/* Watches on files give events without names, so all have one size. */
static void read_events(struct open_files *self)
{
    char bytes[64 * sizeof(struct inotify_event)] __attribute__((aligned(8)));
    ssize_t got = sizeof(bytes);

    while (self->events >= 0 && got == sizeof(bytes)) {
        got = read(self->events, bytes, sizeof(bytes));
        for (ssize_t at = 0; at < got; at += (ssize_t)sizeof(struct inotify_event))
            note_event(self, (const void *)(bytes + at));
    }
}

/* These refuse a lease for reasons of their server's. */
static bool is_on_network(int fd)
{
    struct statfs fs;

    return fstatfs(fd, &fs) == 0 &&
           (fs.f_type == NFS_SUPER_MAGIC || (uint32_t)fs.f_type == CIFS_SUPER_MAGIC ||
            (uint32_t)fs.f_type == SMB2_SUPER_MAGIC);
}

/* Closes in a row can merge into one event. A lease is refused while anyone can write. */
static bool has_writer(int reader)
{
    if (fcntl(reader, F_SETLEASE, F_RDLCK) < 0)
        return errno == EAGAIN && !is_on_network(reader);
    fcntl(reader, F_SETLEASE, F_UNLCK);
    return false;
}

static void release(struct open_files *self, struct file *file)
{
    struct open_file *open = file->open;
    size_t position = self->list.len - 1;

    while (self->list.at[position] != open)
        position--;
    self->list.at[position] = self->list.at[--self->list.len];
    inotify_rm_watch(self->events, open->watch);
    close(open->reader);
    file->open = NULL;
    free(open);
}

static struct content read_result(struct open_files *self, const struct open_file *open)
{
    struct content content = inspect_open(self->observations, open->file, open->reader);

    content.version.mode = open->mode;
    return content;
}

/* Events come last: whoever wrote during the reading has closed the file, or still has it. */
static void add_step(struct open_files *self, struct open_file *open, struct content after)
{
    read_events(self);
    open->step.after = open->has_other_writer ? UNKNOWN_CONTENT : after;
    open->step.stamp = open->file->stamp;
    history_add(&self->observations->history, open->file, open->step);
    open->step.before = open->step.after;
    open->step.conflict = NULL;
}

/* Ends the step if nobody has the file open any more. */
static bool try_to_end(struct open_files *self, struct file *file)
{
    struct open_file *open = file->open;

    if (has_writer(open->reader))
        return false;
    struct content after = read_result(self, open);

    if (has_writer(open->reader))
        return false;
    add_step(self, open, after);
    release(self, file);
    return true;
}

void open_files_flush(struct open_files *self, struct file *file)
{
    struct open_file *open = file->open;

    if (!open || try_to_end(self, file))
        return;
    struct content after = read_result(self, open);

    read_events(self);
    open->has_other_writer |= !open->opens && has_writer(open->reader);
    add_step(self, open, after);
}

void open_files_drop(struct open_files *self, struct file *file)
{
    open_files_flush(self, file);
    if (file->open)
        release(self, file);
}

void open_files_move(struct open_files *self, struct file *from, struct file *to)
{
    struct open_file *open = from->open;

    if (open && !to)
        release(self, from);
    if (!open || !to)
        return;
    from->open = NULL;
    to->open = open;
    open->file = to;
    open->step.index_stamp = index_stamp(self->observations, to->tree);
}

bool open_files_set_mode(struct file *file, uint32_t mode, struct writer writer)
{
    if (file->open) {
        file->open->mode = mode;
        writers_add(&file->open->step.writers, writer);
    }
    return file->open != NULL;
}

static int add_watch(struct open_files *self, int reader)
{
    struct rlimit descriptors = {0};

    if (self->events < 0) {
        self->events = or_errno(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
        getrlimit(RLIMIT_NOFILE, &descriptors);
        self->limit =
            descriptors.rlim_cur / 4 < MAX_OPEN_FILES ? descriptors.rlim_cur / 4 : MAX_OPEN_FILES;
    }
    if (self->events < 0)
        return self->events;
    if (self->list.len >= self->limit)
        return -ENFILE;
    return or_errno(inotify_add_watch(self->events, fd_link(reader).path, WATCHED_EVENTS));
}

static bool is_same_inode(int a, int b)
{
    struct stat first, second;

    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* The watch shows that nobody else came in between, so a busy file need not be read each time. */
static bool can_go_on(struct open_files *self, struct open_file *open, int reader)
{
    read_events(self);
    if (open->has_other_writer || !is_same_inode(open->reader, reader))
        return false;
    if (open->opens ||
        (open->due > clock_micros(CLOCK_MONOTONIC) &&
         open->step.index_stamp == index_stamp(self->observations, open->file->tree)))
        return true;
    return !try_to_end(self, open->file);
}

static void begin(struct open_files *self, struct open_file open, bool is_new, struct writer writer,
                  bool needs_conflict)
{
    struct content before =
        is_new ? NO_FILE : inspect_open(self->observations, open.file, open.reader);
    struct stat st = {0};

    fstat(open.reader, &st);
    open.mode = st.st_mode & S_IXUSR ? GIT_EXECUTABLE : GIT_REGULAR;
    open.step = begin_step(self->observations, open.file, before, writer, needs_conflict);
    open.file->open = xmemdup(&open, sizeof(open));
    VEC_PUSH(&self->list, open.file->open);
}

void open_files_add(struct open_files *self, struct file *file, int reader, bool is_new,
                    struct writer writer, bool needs_conflict)
{
    AUTO_CLOSE int fd = reader;

    if (file->open && can_go_on(self, file->open, fd)) {
        file->open->opens++;
        file->open->due = NEVER;
        writers_add(&file->open->step.writers, writer);
        return;
    }
    open_files_drop(self, file);
    int watch = add_watch(self, fd);

    if (watch < 0)
        self->error = self->error ?: watch;
    /* Under another of its names, this open's close will count as someone else's. */
    else if (!find_watch(self, watch))
        begin(self,
              (struct open_file){file, .reader = take_fd(&fd), .watch = watch, .opens = 1,
                                 .due = NEVER},
              is_new, writer, needs_conflict);
}

/*
 * The monitor closes its copy only after the run has gone on, and on a busy machine after the run's
 * own close. A writer that came in between then has its close merged with the monitor's.
 */
void open_files_pass(struct open_files *self, struct file *file, struct edit *edit, int fd)
{
    struct open_file *open = file->open;

    read_events(self);
    unsigned opens = open ? open->opens : 0;

    if (open)
        open->openers = 0;
    edit->answer(edit, fd);
    read_events(self);
    if (open && open->opens < opens && open->openers > 0)
        open->has_other_writer = true;
}

void open_files_adopt(struct open_files *self, struct file *file, int reader, struct writer writer)
{
    AUTO_CLOSE int fd = reader;

    if (!has_writer(fd))
        return;
    open_files_add(self, file, take_fd(&fd), false, writer, false);
    /* The close may have come just before the watch. */
    if (file->open) {
        file->open->due = 0;
        file->open->retry = FIRST_RETRY_MICROS;
    }
}

void open_files_withdraw(struct open_files *self, struct file *file)
{
    struct open_file *open = file->open;

    if (!open)
        return;
    read_events(self);
    note_close(open);
    /* With no close of the run's to wait for, whatever changes from here on is someone else's. */
    if (!open->opens)
        open_files_drop(self, file);
}

uint64_t open_files_serve(struct open_files *self)
{
    uint64_t next = NEVER;

    read_events(self);
    uint64_t now = clock_micros(CLOCK_MONOTONIC);

    for (size_t i = self->list.len; i-- > 0;) {
        struct open_file *open = self->list.at[i];

        if (open->due > now || try_to_end(self, open->file))
            continue;
        open->due = now + open->retry;
        open->retry = 2 * open->retry < LAST_RETRY_MICROS ? 2 * open->retry : LAST_RETRY_MICROS;
    }
    FOR_EACH(open, &self->list)
        next = (*open)->due < next ? (*open)->due : next;
    return next;
}

void open_files_finish(struct open_files *self)
{
    while (self->list.len)
        open_files_drop(self, self->list.at[self->list.len - 1]->file);
}
