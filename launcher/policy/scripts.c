#include "launcher/policy/scripts.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/git/layout.h"
#include "launcher/policy/decide.h"

#define OWN_HOOK_START "#!/bin/sh\n# From \"enclos init\"."
#define MAX_OWN_HOOK_SIZE (4 * KIB)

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

void rules_add_own_hook(struct rules *rules, const char *workspace)
{
    AUTO_FREE char *repository = git_common_directory(workspace);
    AUTO_FREE char *name = repository ? path_join(repository, "hooks/pre-push") : NULL;
    AUTO_CLOSE int fd = name ? open_regular_file(name) : -1;
    AUTO_BUF struct buf text = {0};
    char path[PATH_MAX];

    if (fd >= 0 && !fd_name(fd, path) && !refusal(rules, FS_READ_FILE, span_str(path)) &&
        !read_all(fd, MAX_OWN_HOOK_SIZE, &text) &&
        span_starts(buf_span(&text), SPAN_LITERAL(OWN_HOOK_START)))
        rules_add_scripts(rules, take_fd(&fd));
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
