#include "launcher/monitor/files/secret_reads.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "launcher/monitor/task/task.h"
#include "launcher/policy/secret_files.h"

#define WRITING_SECONDS 10

/*
 * The run has made a file of this name. The kernel makes most calls unseen, so the file is known by
 * its times: it is the run's while nothing was written to it later than the run can have.
 */
struct made {
    char *name;
    uint64_t born_from, born_until, written_until;
    pid_t writer;
};

struct secret_reads {
    const struct changes *changes;
    pthread_mutex_t lock;
    struct table recorded; /* paths */
    VEC(struct made) made;
    size_t oldest;
    /* Secrets that the run has renamed or linked: the new names, and by inode the first paths. */
    struct table new_names, first_path_numbers;
    strings first_paths;
    atomic_bool has_new_names;
};

struct secret_reads *secret_reads_new(const struct changes *changes)
{
    struct secret_reads *self = xcalloc(1, sizeof(*self));

    self->changes = changes;
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

bool secret_reads_watch(struct secret_reads *self, const char *path)
{
    if (!self->has_new_names)
        return has_secret_name(path);
    pthread_mutex_lock(&self->lock);
    bool is_new_name = table_get(&self->new_names, span_str(path_name(path)));

    pthread_mutex_unlock(&self->lock);
    return is_new_name || has_secret_name(path);
}

struct file_identity {
    struct inode_key key;
    uint64_t born;
};

/* Not every filesystem knows the time of birth. */
static struct file_identity identity_of(const struct object *object)
{
    struct file_identity identity = {{object->st.st_dev, object->st.st_ino}, 0};
    struct statx st = {0};

    statx(object->fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &st);
    struct statx_timestamp born = st.stx_mask & STATX_BTIME ? st.stx_btime : st.stx_mtime;

    identity.born = micros_of(born.tv_sec, born.tv_nsec);
    return identity;
}

/* These three run under the lock. */

static struct made *find_made(const struct secret_reads *self, const struct object *object)
{
    uint64_t born = identity_of(object).born;
    uint64_t written = micros_of(object->st.st_mtim.tv_sec, object->st.st_mtim.tv_nsec);

    FOR_EACH(made, &self->made)
        if (born >= made->born_from && born <= made->born_until && written <= made->written_until &&
            strcmp(made->name, path_name(object->path)) == 0)
            return made;
    return NULL;
}

static void add_made(struct secret_reads *self, const char *path, struct made made)
{
    made.name = xstrdup(path_name(path));
    if (self->made.len < MAX_SECRET_NAMES) {
        VEC_PUSH(&self->made, made);
        return;
    }
    free(self->made.at[self->oldest].name);
    self->made.at[self->oldest] = made;
    self->oldest = (self->oldest + 1) % MAX_SECRET_NAMES;
}

static char *first_path_of(const struct secret_reads *self, const struct object *object)
{
    if (!self->has_new_names)
        return NULL;
    struct file_identity identity = identity_of(object);
    const size_t *number = table_get(&self->first_path_numbers, SPAN_OF(identity));

    return number ? xstrdup(self->first_paths.at[*number]) : NULL;
}

static uint64_t end_of_writing(void)
{
    return clock_micros(CLOCK_REALTIME) + WRITING_SECONDS * MICROS_PER_SECOND;
}

/* Files get their times from the coarse clock. */
static void note_writing(const struct request *request, const struct object *object)
{
    struct secret_reads *self = request->monitor->secret_reads;
    struct made new = {NULL, clock_micros(CLOCK_REALTIME_COARSE), end_of_writing(),
                       end_of_writing(), task_process(request->tid)};

    pthread_mutex_lock(&self->lock);
    struct made *known = object->fd < 0 ? NULL : find_made(self, object);

    if (object->fd < 0)
        add_made(self, object->path, new);
    if (known) {
        known->born_from = known->born_until = identity_of(object).born;
        known->written_until = new.written_until;
        known->writer = new.writer;
    }
    pthread_mutex_unlock(&self->lock);
}

void secret_reads_note_exit(struct secret_reads *self, pid_t pid)
{
    pthread_mutex_lock(&self->lock);
    FOR_EACH(made, &self->made) {
        if (made->writer != pid)
            continue;
        uint64_t now = clock_micros(CLOCK_REALTIME);

        made->written_until = now < made->written_until ? now : made->written_until;
        made->writer = 0;
    }
    pthread_mutex_unlock(&self->lock);
}

static bool is_in_package(const char *relative)
{
    AUTO_FREE char *names = xstrdup(relative);
    char *rest = names;

    for (const char *name; (name = strsep(&rest, "/"));)
        if (holds_no_secrets(name))
            return true;
    return false;
}

/* The workspace, and what the user has granted by name: not the system, a pin or a cache. */
static bool is_users_place(const struct setup *setup, const char *path)
{
    FOR_EACH(overlay, &setup->carried.overlays)
        if (overlay->source && path_within(span_str(path), overlay->source))
            return false;
    FOR_EACH(rule, &setup->rules.list)
        if (path_within(span_str(path), rule->path) && rule->access != ENCLOG__ACCESS__PIN &&
            (!is_default(rule->origin) || strcmp(rule->path, setup->workspace) == 0))
            return !is_in_package(path + strlen(rule->path));
    return false;
}

/* Whether the object is a secret if it goes by this path. */
static bool is_secret_as(struct secret_reads *self, const char *path, const struct object *object)
{
    return has_secret_name(path) && is_users_place(self->changes->setup, path) &&
           !changes_was_tracked(self->changes, path) &&
           !changes_was_tracked(self->changes, object->path) && holds_secret(path, object->fd);
}

/* The path by which the user knows the object, to be freed; NULL if it is no secret. */
static char *secret_path_of(struct secret_reads *self, const struct object *object)
{
    pthread_mutex_lock(&self->lock);
    char *first = first_path_of(self, object);
    bool is_made = find_made(self, object);

    pthread_mutex_unlock(&self->lock);
    if (first || is_made || !is_secret_as(self, object->path, object))
        return first;
    return xstrdup(object->path);
}

/* .env is often a link to a file with a plainer name. */
static char *secret_behind_link(const struct request *request, const struct object *object)
{
    AUTO_OBJECT struct object link = NO_OBJECT;
    struct path_search search = {ENCLOG__DENY__OP__READ, request->call->first, .how = FIND_ENTRY};

    if (has_secret_name(object->path) || find_object(request, search, &link) != UNDECIDED ||
        !is_secret_as(request->monitor->secret_reads, link.path, object))
        return NULL;
    return xstrdup(object->path);
}

/* The lock is held until the record is written, or a second reader could be ahead of it. */
static bool record_once(const struct request *request, const char *path)
{
    struct secret_reads *self = request->monitor->secret_reads;
    struct actor actor = caller_of(request);

    pthread_mutex_lock(&self->lock);
    bool is_recorded =
        table_get(&self->recorded, span_str(path)) ||
        (request_is_live(request) && record_secret_read(request->monitor->recorder, &actor, path));

    if (is_recorded)
        table_set(&self->recorded, span_str(path), 0);
    pthread_mutex_unlock(&self->lock);
    return is_recorded;
}

static outcome note_reading(const struct request *request, const struct object *object)
{
    struct secret_reads *self = request->monitor->secret_reads;
    AUTO_FREE char *path =
        secret_reads_watch(self, object->path) ? secret_path_of(self, object) : NULL;
    char typed[PATH_MAX];

    if (!path && !request_read_path(request, typed) && has_secret_name(typed))
        path = secret_behind_link(request, object);
    return !path || record_once(request, path) ? CONTINUE : -EACCES;
}

outcome secret_reads_note_open(const struct request *request, const struct object *object,
                               uint64_t flags)
{
    bool exists = object->fd >= 0;

    if (exists && !S_ISREG(object->st.st_mode))
        return CONTINUE;
    if ((!exists || (flags & O_ACCMODE) != O_RDONLY) && has_secret_name(object->path))
        note_writing(request, object);
    if (!exists || (flags & O_ACCMODE) == O_WRONLY || (flags & O_TRUNC))
        return CONTINUE;
    return note_reading(request, object);
}

static void add_new_name(struct secret_reads *self, const struct object *object, const char *first,
                         const char *to)
{
    struct file_identity identity = identity_of(object);
    size_t count = self->first_paths.len;

    table_set(&self->new_names, span_str(path_name(to)), 0);
    if (*table_add(&self->first_path_numbers, SPAN_OF(identity), count) == count)
        VEC_PUSH(&self->first_paths, xstrdup(first));
    self->has_new_names = true;
}

void secret_reads_note_name(const struct request *request, const struct object *from,
                            const struct object *to)
{
    struct secret_reads *self = request->monitor->secret_reads;
    bool was_watched = secret_reads_watch(self, from->path);

    if (from->fd < 0 || !S_ISREG(from->st.st_mode) || !(was_watched || has_secret_name(to->path)))
        return;
    AUTO_FREE char *first = was_watched ? secret_path_of(self, from) : NULL;
    uint64_t born = identity_of(from).born;
    uint64_t written = micros_of(from->st.st_mtim.tv_sec, from->st.st_mtim.tv_nsec);

    pthread_mutex_lock(&self->lock);
    if (first)
        add_new_name(self, from, first, to->path);
    else if (has_secret_name(to->path))
        add_made(self, to->path, (struct made){NULL, born, born, written, 0});
    pthread_mutex_unlock(&self->lock);
}
