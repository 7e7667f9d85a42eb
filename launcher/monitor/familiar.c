#include "launcher/monitor/familiar.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "launcher/policy/decide.h"

struct familiar {
    pthread_mutex_t lock;
    struct table files; /* by identity, to the ways in which each is familiar */
};

/* Through another mount, the same file could have a name outside the pin. */
struct identity_of_file {
    struct stamp stamp;
    uint64_t mount;
};

struct familiar *familiar_new(void)
{
    struct familiar *familiar = xcalloc(1, sizeof(*familiar));

    pthread_mutex_init(&familiar->lock, NULL);
    return familiar;
}

static bool identify(int fd, const char *path, struct identity_of_file *identity)
{
    unsigned wanted = STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME | STATX_MNT_ID;
    struct statx found;

    if (statx(fd, path, AT_EMPTY_PATH, wanted, &found) < 0 || (found.stx_mask & wanted) != wanted)
        return false;
    struct stat st = {
        .st_dev = makedev(found.stx_dev_major, found.stx_dev_minor),
        .st_ino = found.stx_ino,
        .st_size = (off_t)found.stx_size,
        .st_mtim = {found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec},
        .st_ctim = {found.stx_ctime.tv_sec, found.stx_ctime.tv_nsec},
    };

    *identity = (struct identity_of_file){stamp_of(&st), found.stx_mnt_id};
    return true;
}

bool can_be_familiar(const struct monitor *monitor, const struct object *object)
{
    return S_ISREG(object->st.st_mode) && object->st.st_nlink == 1 &&
           is_pinned(monitor->rules, span_str(object->path)) &&
           !pins_must_check(monitor->pins, object->path, &object->st);
}

void familiar_add(struct monitor *monitor, const struct object *object, enum familiar_as as)
{
    struct stamp judged = stamp_of(&object->st);
    struct identity_of_file identity;

    if (!can_be_familiar(monitor, object) || !identify(object->fd, "", &identity) ||
        !stamp_equal(&identity.stamp, &judged))
        return;
    pthread_mutex_lock(&monitor->familiar->lock);
    *table_add(&monitor->familiar->files, SPAN_OF(identity), 0) |= as;
    pthread_mutex_unlock(&monitor->familiar->lock);
}

bool is_familiar(struct monitor *monitor, int fd, const char *path, enum familiar_as as)
{
    struct identity_of_file identity;

    if (!identify(fd, path, &identity))
        return false;
    pthread_mutex_lock(&monitor->familiar->lock);
    const size_t *known = table_get(&monitor->familiar->files, SPAN_OF(identity));
    bool found = known && (*known & as);

    pthread_mutex_unlock(&monitor->familiar->lock);
    return found;
}
