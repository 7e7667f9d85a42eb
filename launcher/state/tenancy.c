#include "launcher/state/tenancy.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/state/space.h"

static int tenancy = -1;

static int open_lock(const char *home)
{
    AUTO_FREE char *path = xformat("%s" LOCK_SUFFIX, home);

    return or_errno(open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

void tenancy_begin(const struct places *places, const char *workspace)
{
    AUTO_FREE char *home = private_home_of(places, workspace), *homes = path_parent(home);

    place_create(&homes);
    tenancy = open_lock(home);
    /* Where locks do not work, `prune` cannot get one either. */
    if (tenancy >= 0)
        TEMP_FAILURE_RETRY(flock(tenancy, LOCK_SH));
    int error = tenancy < 0 ? tenancy : write_all(tenancy, span_str(workspace));

    if (error)
        fail_launch_on_write(homes, error);
}

void tenancy_renew(void)
{
    futimens(tenancy, NULL);
}

static char *read_workspace(int lock, const char *home)
{
    AUTO_BUF struct buf text = {0};

    if (read_all(lock, PATH_MAX, &text))
        return NULL;
    AUTO_FREE char *name = state_name(buf_str(&text));

    return strcmp(name, path_name(home)) == 0 ? xstrdup(buf_str(&text)) : NULL;
}

int vacancy_begin(struct vacancy *vacancy, const char *home)
{
    struct stat st;

    *vacancy = (struct vacancy){.lock = open_lock(home)};
    if (vacancy->lock < 0)
        return vacancy->lock;
    vacancy->workspace = read_workspace(vacancy->lock, home);
    if (flock(vacancy->lock, LOCK_EX | LOCK_NB) < 0 || fstat(vacancy->lock, &st) < 0 ||
        (!st.st_size && lstat(home, &st) < 0))
        return -errno;
    vacancy->since = st.st_mtime;
    return 0;
}

void vacancy_end(struct vacancy *vacancy)
{
    close_fd(&vacancy->lock);
    free(vacancy->workspace);
}
