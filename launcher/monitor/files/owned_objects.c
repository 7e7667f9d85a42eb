#include "launcher/monitor/files/owned_objects.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/ipc.h>
#include <sys/syscall.h>

#include "common/alloc.h"
#include "common/cleanup.h"

struct owned_objects {
    pthread_mutex_t lock;
    VEC(int) terminals; /* O_PATH descriptors; devpts does reuse numbers */
    VEC(struct ipc_object) ipc;
};

struct owned_objects *owned_new(void)
{
    struct owned_objects *owned = xcalloc(1, sizeof(*owned));

    pthread_mutex_init(&owned->lock, NULL);
    return owned;
}

/* A terminal's inode loses its name when the master is closed. */
static bool has_terminal(const struct owned_objects *owned, const struct stat *wanted)
{
    struct stat st;

    FOR_EACH(fd, &owned->terminals)
        if (fstat(*fd, &st) == 0 && st.st_nlink && st.st_dev == wanted->st_dev &&
            st.st_ino == wanted->st_ino)
            return true;
    return false;
}

bool owned_has_terminal(struct owned_objects *owned, const struct object *object)
{
    if (object->fd < 0 || !S_ISCHR(object->st.st_mode))
        return false;
    pthread_mutex_lock(&owned->lock);
    bool included = has_terminal(owned, &object->st);

    pthread_mutex_unlock(&owned->lock);
    return included;
}

static void forget_closed_terminals(struct owned_objects *owned)
{
    size_t kept = 0;
    struct stat st;

    FOR_EACH(fd, &owned->terminals) {
        if (fstat(*fd, &st) == 0 && st.st_nlink)
            owned->terminals.at[kept++] = *fd;
        else
            close(*fd);
    }
    owned->terminals.len = kept;
}

int owned_add_terminal(struct owned_objects *owned, int master)
{
    AUTO_CLOSE int peer = or_errno(ioctl(master, TIOCGPTPEER, O_PATH | O_CLOEXEC));

    if (peer < 0)
        return peer;
    pthread_mutex_lock(&owned->lock);
    forget_closed_terminals(owned);
    if (owned->terminals.len < MAX_TERMINALS)
        VEC_PUSH(&owned->terminals, take_fd(&peer));
    pthread_mutex_unlock(&owned->lock);
    return peer < 0 ? 0 : -ENOSPC;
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

static struct ipc_object *find_ipc(const struct owned_objects *owned, struct ipc_object object)
{
    FOR_EACH(known, &owned->ipc)
        if (known->control_call == object.control_call && known->id == object.id)
            return known;
    return NULL;
}

int owned_create_ipc(struct owned_objects *owned, int call, const uint64_t args[3],
                     struct ipc_object *object)
{
    pthread_mutex_lock(&owned->lock);
    object->id = or_errno(syscall(call, args[0], args[1], args[2]));
    if (object->id >= 0)
        VEC_PUSH(&owned->ipc, *object);
    pthread_mutex_unlock(&owned->lock);
    return object->id < 0 ? object->id : 0;
}

bool owned_has_ipc(struct owned_objects *owned, struct ipc_object object)
{
    pthread_mutex_lock(&owned->lock);
    bool included = find_ipc(owned, object);

    pthread_mutex_unlock(&owned->lock);
    return included;
}

/* Shared memory outlives its removal while it is attached. */
int owned_remove_ipc(struct owned_objects *owned, struct ipc_object object)
{
    pthread_mutex_lock(&owned->lock);
    struct ipc_object *known = find_ipc(owned, object);
    int error = known ? control_ipc(object, IPC_RMID) : -EINVAL;

    if (known && !ipc_exists(object))
        *known = owned->ipc.at[--owned->ipc.len];
    pthread_mutex_unlock(&owned->lock);
    return error;
}

void owned_remove(struct owned_objects *owned)
{
    pthread_mutex_lock(&owned->lock);
    FOR_EACH(object, &owned->ipc)
        control_ipc(*object, IPC_RMID);
    pthread_mutex_unlock(&owned->lock);
}
