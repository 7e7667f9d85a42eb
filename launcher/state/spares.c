#include "launcher/state/spares.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"

struct spares {
    pthread_mutex_t lock;
    int slot;
    struct spare_counts ready;
    unsigned next[SPARE_KINDS]; /* They take turns, so that a used one rests as long as it can. */
};

struct spare_name {
    char text[32];
};

static struct spare_name name_of(enum spare_kind kind, unsigned number)
{
    static const char *const kinds[] = {"directory", "fifo", "program"};
    struct spare_name name;

    snprintf(name.text, sizeof(name.text), "%s-%u", kinds[kind], number);
    return name;
}

static bool make_spare(int slot, enum spare_kind kind, const char *name)
{
    if (kind == SPARE_DIRECTORY)
        return mkdirat(slot, name, 0700) == 0;
    return mknodat(slot, name, (kind == SPARE_FIFO ? S_IFIFO : S_IFREG) | 0600, 0) == 0;
}

void spares_prepare(struct shared_dir *dir, struct spare_counts wanted)
{
    struct spares *spares = dir->spares = xcalloc(1, sizeof(*spares));
    AUTO_STRINGS strings names = {0};
    struct table present = {0};

    pthread_mutex_init(&spares->lock, NULL);
    spares->slot = open(dir->slot, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (list_directory(spares->slot, ".", &names))
        return;
    FOR_EACH(name, &names)
        table_set(&present, span_str(*name), 0);
    for (enum spare_kind kind = 0; kind < SPARE_KINDS; kind++) {
        for (unsigned *ready = &spares->ready.of[kind]; *ready < wanted.of[kind]; ++*ready) {
            struct spare_name name = name_of(kind, *ready);

            if (!table_get(&present, span_str(name.text)) &&
                !make_spare(spares->slot, kind, name.text))
                break;
        }
    }
    table_free(&present);
}

int spares_allow(const struct shared_dir *dir, const struct landlock *kernel, int ruleset,
                 uint64_t rights)
{
    const struct spares *spares = dir->spares;
    int error = 0;

    for (enum spare_kind kind = 0; kind < SPARE_KINDS; kind++) {
        for (unsigned i = 0; i < spares->ready.of[kind] && !error; i++) {
            AUTO_CLOSE int fd = or_errno(
                openat(spares->slot, name_of(kind, i).text, O_PATH | O_NOFOLLOW | O_CLOEXEC));

            error = fd < 0 ? fd : landlock_allow(kernel, ruleset, fd, rights);
        }
    }
    return error;
}

/* A FIFO without a reader refuses a writer, and a file that is open refuses a write lease. */
static bool is_closed(int slot, enum spare_kind kind, const char *name)
{
    AUTO_CLOSE int fd = openat(slot, name, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

    if (kind == SPARE_FIFO)
        return fd < 0 && errno == ENXIO;
    return fcntl(fd, F_SETLEASE, F_WRLCK) == 0 && fcntl(fd, F_SETLEASE, F_UNLCK) == 0 &&
           ftruncate(fd, 0) == 0;
}

/* A directory leaves the slot while it is in use. The others get a second link. */
static bool is_idle(int slot, enum spare_kind kind, const char *name)
{
    struct stat st;

    if (fstatat(slot, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || S_ISLNK(st.st_mode))
        return false;
    return kind == SPARE_DIRECTORY ||
           (st.st_nlink == 1 && fchmodat(slot, name, 0600, 0) == 0 && is_closed(slot, kind, name));
}

static int take_idle(struct shared_dir *dir, enum spare_kind kind, const char *staged)
{
    struct spares *spares = dir->spares;

    for (unsigned tries = spares->ready.of[kind]; tries; tries--) {
        struct spare_name name = name_of(kind, spares->next[kind]++ % spares->ready.of[kind]);

        if (!is_idle(spares->slot, kind, name.text))
            continue;
        int error = shared_dir_adopt(dir, spares->slot, name.text, OWN_SPARE);

        if (!error && kind == SPARE_DIRECTORY)
            return or_errno(renameat(spares->slot, name.text, AT_FDCWD, staged));
        return error ?: or_errno(linkat(spares->slot, name.text, AT_FDCWD, staged, 0));
    }
    return NO_SPARE;
}

int spare_take(struct shared_dir *dir, enum spare_kind kind, const char *staged)
{
    pthread_mutex_lock(&dir->spares->lock);
    int error = take_idle(dir, kind, staged);

    pthread_mutex_unlock(&dir->spares->lock);
    /* A process that stayed in a removed directory can have put files there. */
    if (!error && kind == SPARE_DIRECTORY)
        error = empty_tree(staged);
    return error ?: or_errno(utimensat(AT_FDCWD, staged, NULL, AT_SYMLINK_NOFOLLOW));
}

int spare_return_directory(struct shared_dir *dir, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_STRINGS strings names = {0};
    bool is_reusable = shared_dir_owns(dir, fd, "") == OWN_SPARE &&
                       !list_directory(fd, ".", &names) && !names.len &&
                       chmod(fd_link(fd).path, 0700) == 0;

    for (unsigned i = 0; is_reusable && i < dir->spares->ready.of[SPARE_DIRECTORY]; i++) {
        AUTO_FREE char *place = path_join(dir->slot, name_of(SPARE_DIRECTORY, i).text);

        if (access(place, F_OK) < 0 && !shared_dir_rename(dir, path, place, RENAME_NOREPLACE))
            return 0;
    }
    return shared_dir_remove(dir, path, AT_REMOVEDIR);
}
