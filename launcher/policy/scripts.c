#include "launcher/policy/scripts.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"

void rules_add_scripts(struct rules *rules, int fd)
{
    char path[PATH_MAX];

    /* A process that a debugger has taken over has no exec stop. */
    if (rules->build || rules->debug || rules->script_places.len == MAX_SCRIPT_PLACES ||
        fd_name(fd, path))
        close(fd);
    else
        VEC_PUSH(&rules->script_places, (struct script_place){xstrdup(path), fd});
}

/* Landlock's rule stays with the inode, and its refusal of a new one would leave no record. */
static bool is_in_place(const struct script_place *place)
{
    struct stat then, now;

    return fstat(place->fd, &then) == 0 && lstat(place->path, &now) == 0 &&
           then.st_dev == now.st_dev && then.st_ino == now.st_ino;
}

static bool is_script(int fd)
{
    AUTO_CLOSE int file = reopen(fd, O_RDONLY | O_NONBLOCK);
    char head[2];

    return file >= 0 && read(file, head, sizeof(head)) == sizeof(head) &&
           span_is(SPAN_OF(head), "#!");
}

bool may_start_script(const struct rules *rules, const char *path, int fd)
{
    FOR_EACH(place, &rules->script_places)
        if (path_within(span_str(path), place->path) && is_in_place(place))
            return is_script(fd);
    return false;
}
