#include "launcher/monitor/belongings.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/ipc.h>
#include <sys/syscall.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/path.h"
#include "common/table.h"
#include "launcher/monitor/actor.h"
#include "launcher/policy/decide.h"

struct belongings {
    pthread_mutex_t lock;
    struct table files; /* a set of inodes; tmpfs does not reuse their numbers */
    VEC(int) terminals; /* O_PATH descriptors; devpts does reuse numbers */
    VEC(struct ipc_object) ipc;
};

struct belongings *belongings_new(void)
{
    struct belongings *belongings = xcalloc(1, sizeof(*belongings));

    pthread_mutex_init(&belongings->lock, NULL);
    return belongings;
}

static bool has_file(const struct belongings *belongings, const struct stat *st)
{
    struct inode_key key = {st->st_dev, st->st_ino};

    return table_get(&belongings->files, SPAN_OF(key));
}

/* A terminal's inode loses its name when the master is closed. */
static bool has_terminal(const struct belongings *belongings, const struct stat *wanted)
{
    struct stat st;

    FOR_EACH(fd, &belongings->terminals)
        if (fstat(*fd, &st) == 0 && st.st_nlink && st.st_dev == wanted->st_dev &&
            st.st_ino == wanted->st_ino)
            return true;
    return false;
}

bool belongings_include(struct belongings *belongings, const struct object *object)
{
    if (object->fd < 0 || !path_within(span_str(object->path), "/dev"))
        return false;
    pthread_mutex_lock(&belongings->lock);
    bool included = S_ISCHR(object->st.st_mode) ? has_terminal(belongings, &object->st)
                                                : has_file(belongings, &object->st);

    pthread_mutex_unlock(&belongings->lock);
    return included;
}

static void forget_closed_terminals(struct belongings *belongings)
{
    size_t kept = 0;
    struct stat st;

    FOR_EACH(fd, &belongings->terminals) {
        if (fstat(*fd, &st) == 0 && st.st_nlink)
            belongings->terminals.at[kept++] = *fd;
        else
            close(*fd);
    }
    belongings->terminals.len = kept;
}

int belongings_add_terminal(struct belongings *belongings, int master)
{
    AUTO_CLOSE int peer = or_errno(ioctl(master, TIOCGPTPEER, O_PATH | O_CLOEXEC));

    if (peer < 0)
        return peer;
    pthread_mutex_lock(&belongings->lock);
    forget_closed_terminals(belongings);
    if (belongings->terminals.len < MAX_TERMINALS)
        VEC_PUSH(&belongings->terminals, take_fd(&peer));
    pthread_mutex_unlock(&belongings->lock);
    return peer < 0 ? 0 : -ENOSPC;
}

/* Under the lock, so that no other thread sees the new file as a stranger's. */
int belongings_create_file(struct belongings *belongings, const char *path, int flags, mode_t mode)
{
    struct stat st;

    pthread_mutex_lock(&belongings->lock);
    int fd = or_errno(open(path, flags | O_CLOEXEC, 0600));

    if (fd >= 0 && fstat(fd, &st) == 0) {
        struct inode_key key = {st.st_dev, st.st_ino};

        table_set(&belongings->files, SPAN_OF(key), 0);
        fchmod(fd, mode); /* The monitor's own umask must not count. */
    }
    pthread_mutex_unlock(&belongings->lock);
    return fd;
}

static int control_ipc(struct ipc_object object, int command)
{
    uint64_t description[32]; /* room for that of any kind */

    if (object.control_call == SYS_semctl)
        return or_errno(syscall(SYS_semctl, object.id, 0, command, description));
    return or_errno(syscall(object.control_call, object.id, command, description));
}

bool ipc_exists(struct ipc_object object)
{
    int error = control_ipc(object, IPC_STAT);

    return error != -EINVAL && error != -EIDRM;
}

static struct ipc_object *find_ipc(const struct belongings *belongings, struct ipc_object object)
{
    FOR_EACH(known, &belongings->ipc)
        if (known->control_call == object.control_call && known->id == object.id)
            return known;
    return NULL;
}

int belongings_create_ipc(struct belongings *belongings, int call, const uint64_t args[3],
                          struct ipc_object *object)
{
    pthread_mutex_lock(&belongings->lock);
    object->id = or_errno(syscall(call, args[0], args[1], args[2]));
    if (object->id >= 0)
        VEC_PUSH(&belongings->ipc, *object);
    pthread_mutex_unlock(&belongings->lock);
    return object->id < 0 ? object->id : 0;
}

bool belongings_include_ipc(struct belongings *belongings, struct ipc_object object)
{
    pthread_mutex_lock(&belongings->lock);
    bool included = find_ipc(belongings, object);

    pthread_mutex_unlock(&belongings->lock);
    return included;
}

/* Shared memory outlives its removal while it is attached. */
int belongings_remove_ipc(struct belongings *belongings, struct ipc_object object)
{
    pthread_mutex_lock(&belongings->lock);
    struct ipc_object *known = find_ipc(belongings, object);
    int error = known ? control_ipc(object, IPC_RMID) : -EINVAL;

    if (known && !ipc_exists(object))
        *known = belongings->ipc.at[--belongings->ipc.len];
    pthread_mutex_unlock(&belongings->lock);
    return error;
}

void belongings_remove(struct belongings *belongings)
{
    AUTO_STRINGS strings paths = {0};
    struct stat st;

    pthread_mutex_lock(&belongings->lock);
    FOR_EACH(object, &belongings->ipc)
        control_ipc(*object, IPC_RMID);
    if (belongings->files.len && !list_with_suffix(SHARED_MEMORY, "", &paths))
        FOR_EACH(path, &paths)
            if (lstat(*path, &st) == 0 && has_file(belongings, &st))
                unlink(*path);
    pthread_mutex_unlock(&belongings->lock);
}
