#include "launcher/state/shared_dir.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/state/journal.h"

static enum ownership look_up(const struct table *own, int fd, const char *path)
{
    struct identity identity;
    const size_t *found = identify(fd, path, &identity) ? NULL : table_get(own, SPAN_OF(identity));

    return found ? (enum ownership)(*found) : NOT_OWN;
}

struct shared_dir *shared_dir_new(const char *path)
{
    char *canonical = realpath(path, NULL);

    if (!canonical)
        return NULL;
    struct shared_dir *dir = xcalloc(1, sizeof(*dir));

    dir->path = canonical;
    dir->is_memory = path_within(span_str(path), "/dev");
    pthread_mutex_init(&dir->lock, NULL);
    return dir;
}

/* -EBUSY if a live run has it, or if another user has taken its name. */
static int lock_slot(const char *slot)
{
    AUTO_CLOSE int fd = open(slot, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat st;

    if (fd < 0)
        return errno == EACCES || errno == ENOTDIR || errno == ELOOP ? -EBUSY : -errno;
    if (fstat(fd, &st) < 0 || st.st_uid != geteuid() || (st.st_mode & (S_IRWXG | S_IRWXO)))
        return -EBUSY;
    if (flock(fd, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? -EBUSY : -errno;
    return take_fd(&fd);
}

static int visit_slot(struct shared_dir *dir, const char *slot)
{
    AUTO_CLOSE int lock = lock_slot(slot);
    int flags = O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    AUTO_CLOSE int journal = lock < 0 ? lock : or_errno(openat(lock, "journal", flags, 0600));

    if (journal < 0)
        return journal;
    AUTO_BUF struct buf message = {0};

    journal_clear(journal, dir->path, slot, dir->is_memory, &message);
    if (message.len)
        note("a killed run had left %s", buf_str(&message));
    if (!dir->slot && lseek(journal, 0, SEEK_END) == 0) {
        dir->slot = xstrdup(slot);
        dir->journal = take_fd(&journal);
        lock = -1; /* It stays open. */
    }
    return 0;
}

int shared_dir_claim(struct shared_dir *dir)
{
    for (unsigned number = 0;; number++) {
        AUTO_FREE char *slot = xformat("%s/.enclos-%u.%u", dir->path, geteuid(), number);

        if (!dir->slot && mkdir(slot, 0700) < 0 && errno != EEXIST)
            return -errno;
        int error = visit_slot(dir, slot);

        if (error && error != -EBUSY)
            return dir->slot ? 0 : error;
    }
}

void shared_dir_clear(const struct shared_dir *dir, struct buf *message)
{
    journal_clear(dir->journal, dir->path, dir->slot, dir->is_memory, message);
}

enum ownership shared_dir_owns(struct shared_dir *dir, int fd, const char *path)
{
    pthread_mutex_lock(&dir->lock);
    enum ownership ownership = dir->own.len ? look_up(&dir->own, fd, path) : NOT_OWN;

    pthread_mutex_unlock(&dir->lock);
    return ownership;
}

void shared_dir_note(struct shared_dir *dir, int fd, const char *path, enum ownership how)
{
    struct identity identity;

    pthread_mutex_lock(&dir->lock);
    if (!identify(fd, path, &identity) && look_up(&dir->own, fd, path) < how)
        table_set(&dir->own, SPAN_OF(identity), how);
    pthread_mutex_unlock(&dir->lock);
}

int shared_dir_adopt(struct shared_dir *dir, int fd, const char *path, enum ownership how)
{
    struct identity identity;
    int error = identify(fd, path, &identity) ?: journal_add(dir->journal, identity, path);

    if (!error)
        shared_dir_note(dir, fd, path, how);
    return error;
}

char *shared_dir_stage(const struct shared_dir *dir)
{
    return xformat("%s/" STAGED_PREFIX "%08x%08x", dir->slot, randombytes_random(),
                   randombytes_random());
}

/* Each check shares the lock with its call, or the run could free a name between them. */

static int note_new_name(const struct shared_dir *dir, const char *from, const char *to)
{
    struct identity identity;

    return identify(AT_FDCWD, from, &identity) ?: journal_add(dir->journal, identity, to);
}

int shared_dir_rename(struct shared_dir *dir, const char *from, const char *to, unsigned flags)
{
    int error = -ENOENT;

    pthread_mutex_lock(&dir->lock);
    if (!look_up(&dir->own, AT_FDCWD, to))
        flags |= RENAME_NOREPLACE;
    if (look_up(&dir->own, AT_FDCWD, from))
        error = note_new_name(dir, from, to)
                    ?: flags & RENAME_EXCHANGE ? note_new_name(dir, to, from)
                                               : 0;
    error = error ?: or_errno(renameat2(AT_FDCWD, from, AT_FDCWD, to, flags));
    pthread_mutex_unlock(&dir->lock);
    return error;
}

int shared_dir_replace(struct shared_dir *dir, const char *from, const char *to, int old)
{
    struct identity expected, found;

    pthread_mutex_lock(&dir->lock);
    bool is_same = !identify(old, "", &expected) && !identify(AT_FDCWD, to, &found) &&
                   span_equal(SPAN_OF(expected), SPAN_OF(found));
    int error = is_same ? note_new_name(dir, from, to) ?: or_errno(rename(from, to)) : -ESTALE;

    pthread_mutex_unlock(&dir->lock);
    return error;
}

int shared_dir_remove(struct shared_dir *dir, const char *path, int flags)
{
    pthread_mutex_lock(&dir->lock);
    int error =
        look_up(&dir->own, AT_FDCWD, path) ? or_errno(unlinkat(AT_FDCWD, path, flags)) : -ENOENT;

    pthread_mutex_unlock(&dir->lock);
    return error;
}
