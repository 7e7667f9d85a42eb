#include "launcher/state/lease.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/state/space.h"

#define TEMPORARY_PREFIX "enclos-"
#define TEMPORARY_LETTERS 6
/* Notes are symbolic links, since a crash or a full disk cannot leave half of one. */
#define TEMPORARY_NOTE "tmpdir"
#define LOG_NOTE "log"

static struct {
    char *directory;
    pid_t holder;
} lease;

static char *lock_of(const char *directory)
{
    return xformat("%s" LOCK_SUFFIX, directory);
}

static bool has_name(int fd)
{
    struct stat st;

    return fstat(fd, &st) < 0 || st.st_nlink;
}

static char *temporaries; /* the user's TMPDIR, or NULL */

static char *read_note(const char *directory, const char *name)
{
    AUTO_FREE char *path = path_join(directory, name);
    char text[PATH_MAX];
    ssize_t len = readlink(path, text, sizeof(text));

    return len > 0 ? xmemdup(text, (size_t)len) : NULL;
}

/* After a restart the name may be gone, or somebody else's. */
static bool is_our_temporary(const char *path)
{
    struct stat st;

    return path && span_starts(span_str(path_name(path)), SPAN_LITERAL(TEMPORARY_PREFIX)) &&
           lstat(path, &st) == 0 && S_ISDIR(st.st_mode) && st.st_uid == geteuid();
}

bool remove_quietly(void *context, const char *path)
{
    (void)context;
    return unlink(path) == 0 || remove_tree(path) == 0;
}

/* In this order, so that an interruption leaves the rest to be found. */
static void clear(const char *directory, remove_fn *remove, void *context)
{
    AUTO_FREE char *temporary = read_note(directory, TEMPORARY_NOTE), *lock = lock_of(directory);
    bool is_gone = !is_our_temporary(temporary) || remove(context, temporary);

    if (is_gone && (access(directory, F_OK) < 0 || remove(context, directory)))
        unlink(lock);
}

void lease_end(void)
{
    if (lease.directory)
        clear(lease.directory, remove_quietly, NULL);
    free(lease.directory);
    lease.directory = NULL;
}

static void end_if_holder(void)
{
    if (getpid() == lease.holder)
        lease_end();
}

/* The descriptor stays open. Where locks do not work, a sweep cannot get one either. */
static int take_new_lock(const char *parent)
{
    for (;;) {
        AUTO_FREE char *directory =
            xformat("%s/%08x%08x", parent, randombytes_random(), randombytes_random());
        AUTO_FREE char *lock = lock_of(directory);
        int fd = open(lock, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

        if (fd < 0)
            return -errno;
        /* A sweep may have been quicker. */
        if ((flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && has_name(fd)) {
            lease.directory = xstrdup(directory);
            return 0;
        }
        close(fd);
    }
}

void lease_begin(const struct places *places)
{
    AUTO_FREE char *parent = path_join(places->state, LEASES);

    place_create(&parent);
    lease.holder = getpid();
    atexit(end_if_holder);
    temporaries = getenv("TMPDIR") ? realpath(getenv("TMPDIR"), NULL) : NULL;
    int error = take_new_lock(parent) ?: make_directories(lease.directory);

    if (error)
        fail_launch_on_write(parent, error);
}

const char *lease_directory(void)
{
    return lease.directory;
}

static char *temporary_name(const char *parent)
{
    static const char alphabet[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    char letters[TEMPORARY_LETTERS + 1] = "";

    for (size_t i = 0; i < TEMPORARY_LETTERS; i++)
        letters[i] = alphabet[randombytes_uniform(sizeof(alphabet) - 1)];
    AUTO_FREE char *name = xformat(TEMPORARY_PREFIX "%s", letters);

    return path_join(parent, name);
}

/* Not mkdtemp(3): the note must come before the directory. */
int lease_make_temporary(const char *parent, char **path)
{
    AUTO_FREE char *canonical = realpath(parent, NULL);
    int error = canonical ? -EEXIST : -errno;
    AUTO_FREE char *note_path = path_join(lease.directory, TEMPORARY_NOTE);

    while (canonical && error == -EEXIST) {
        AUTO_FREE char *name = temporary_name(canonical);

        if (access(name, F_OK) == 0)
            continue;
        error = or_errno(symlink(name, note_path)) ?: or_errno(mkdir(name, 0700));
        if (error)
            unlink(note_path);
        else
            *path = xstrdup(name);
    }
    return error;
}

bool is_in_temporary(struct span path)
{
    struct span letters;

    return temporaries && span_skip(&path, span_str(temporaries)) &&
           span_skip(&path, SPAN_LITERAL("/" TEMPORARY_PREFIX)) &&
           span_take(&path, TEMPORARY_LETTERS, &letters) && !span_has(letters, '/') &&
           span_starts(path, SPAN_LITERAL("/"));
}

int lease_note_log(const char *path)
{
    AUTO_FREE char *note_path = path_join(lease.directory, LOG_NOTE);

    return or_errno(symlink(path_name(path), note_path));
}

int leases_list(const struct places *places, strings *directories)
{
    AUTO_FREE char *parent = path_join(places->state, LEASES);
    AUTO_STRINGS strings locks = {0};
    int error = list_with_suffix(parent, LOCK_SUFFIX, &locks);

    FOR_EACH(path, &locks) {
        (*path)[strlen(*path) - strlen(LOCK_SUFFIX)] = '\0';
        if (is_generated_name(path_name(*path)))
            VEC_PUSH(directories, xstrdup(*path));
    }
    return error == -ENOENT ? 0 : error;
}

/* Returns a descriptor that holds the lock, or negative errno if its run may be alive. */
static int take_over(const char *directory)
{
    AUTO_FREE char *lock = lock_of(directory);
    AUTO_CLOSE int fd = open(lock, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

    return fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 ? -errno : take_fd(&fd);
}

bool leases_sweep(const struct places *places, remove_fn *remove, void *context)
{
    AUTO_STRINGS strings directories = {0};
    bool found = false;

    if (leases_list(places, &directories))
        return false;
    FOR_EACH(directory, &directories) {
        AUTO_CLOSE int lock = take_over(*directory);

        if (lock >= 0)
            clear(*directory, remove, context);
        found |= lock >= 0;
    }
    return found;
}

int leases_list_logs(const struct places *places, strings *names)
{
    AUTO_STRINGS strings directories = {0};
    int error = leases_list(places, &directories);

    FOR_EACH(directory, &directories) {
        AUTO_CLOSE int lock = take_over(*directory);
        char *name = lock < 0 ? read_note(*directory, LOG_NOTE) : NULL;

        if (name)
            VEC_PUSH(names, name);
    }
    return error;
}
