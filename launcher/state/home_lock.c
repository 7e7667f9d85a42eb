#include "launcher/state/home_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/state/space.h"

static int shared_lock = -1;

static int open_lock(const char *home)
{
    AUTO_FREE char *path = xformat("%s" LOCK_SUFFIX, home);

    return or_errno(open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

void home_lock_share(const struct places *places, const char *workspace)
{
    AUTO_FREE char *home = private_home_of(places, workspace), *homes = path_parent(home);

    place_create(&homes);
    shared_lock = open_lock(home);
    /* A flock() failure is harmless: where locks do not work, `prune` cannot get one either. */
    if (shared_lock >= 0)
        TEMP_FAILURE_RETRY(flock(shared_lock, LOCK_SH));
    int error = shared_lock < 0 ? shared_lock : write_all(shared_lock, span_str(workspace));

    if (error)
        fail_launch_on_write(homes, error);
}

void home_lock_touch(void)
{
    futimens(shared_lock, NULL);
}

static char *read_workspace(int lock, const char *home)
{
    AUTO_BUF struct buf text = {0};

    if (read_all(lock, PATH_MAX, &text))
        return NULL;
    AUTO_FREE char *name = state_name(buf_str(&text));

    return strcmp(name, path_name(home)) == 0 ? xstrdup(buf_str(&text)) : NULL;
}

int home_lock_exclusive(struct home_lock *held, const char *home)
{
    struct stat st;

    *held = (struct home_lock){.fd = open_lock(home)};
    if (held->fd < 0)
        return held->fd;
    held->workspace = read_workspace(held->fd, home);
    if (flock(held->fd, LOCK_EX | LOCK_NB) < 0 || fstat(held->fd, &st) < 0 ||
        (!st.st_size && lstat(home, &st) < 0))
        return -errno;
    held->last_used = st.st_mtime;
    return 0;
}

void home_lock_release(struct home_lock *held)
{
    close_fd(&held->fd);
    free(held->workspace);
}
