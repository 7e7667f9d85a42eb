/*
 * A directory that a run shares with other programs: /tmp or /dev/shm. No rule grants it. The
 * monitor makes the run's entries there, so it knows which they are. When the run ends they are
 * moved out of the way, and deleted only later: the user may have wanted one, or put files in one.
 *
 * A run holds a slot, a locked directory in the shared one. An entry is prepared in the slot,
 * noted in its journal, and only then given its name, so whoever gets the lock next can clear up.
 * Slots last, because they also hold the spares. Thread-safe; functions return negative errno.
 */
#pragma once

#include <pthread.h>

#include "common/alloc.h"
#include "common/buf.h"
#include "common/table.h"

enum ownership {
    NOT_OWN,
    OWN,
    OWN_SPARE, /* Landlock has a rule for it */
};

struct shared_dir {
    const char *path; /* canonical */
    bool is_memory;   /* What a run leaves there is deleted at once. */
    char *slot;       /* NULL until it is claimed */
    int journal;
    struct spares *spares;
    pthread_mutex_t lock;
    struct table own; /* ownership by identity */
};

/* NULL if there is no such directory. */
struct shared_dir *shared_dir_new(const char *path);
/* Takes a slot, until this process and its forks have ended. Clears up after killed runs. */
MUST_CHECK int shared_dir_claim(struct shared_dir *dir);
/* Once the run is gone, frees the names of its entries. Appends to `message` where they went. */
void shared_dir_clear(const struct shared_dir *dir, struct buf *message);

/* For these three the file is named as for statx(2): a link is not followed, and "" is the fd. */
enum ownership shared_dir_owns(struct shared_dir *dir, int fd, const char *path);
MUST_CHECK int shared_dir_adopt(struct shared_dir *dir, int fd, const char *path,
                                enum ownership how);

/* The same without the journal, where a rename follows or the process only asks about a run. */
void shared_dir_note(struct shared_dir *dir, int fd, const char *path, enum ownership how);

/* An unused path in the slot. Free it. */
char *shared_dir_stage(const struct shared_dir *dir);
/*
 * renameat2(2) among the slot and the run's own entries; `to` may be a free name. It fails with
 * -EEXIST rather than replace another program's entry.
 */
MUST_CHECK int shared_dir_rename(struct shared_dir *dir, const char *from, const char *to,
                                 unsigned flags);
/* Renames onto `to` only while that still is the file open as `old`. Otherwise -ESTALE. */
MUST_CHECK int shared_dir_replace(struct shared_dir *dir, const char *from, const char *to,
                                  int old);
/* unlinkat(2) of one of the run's own entries. */
MUST_CHECK int shared_dir_remove(struct shared_dir *dir, const char *path, int flags);
