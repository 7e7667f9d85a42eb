#include "launcher/run/own_program.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/path.h"
#include "launcher/policy/decide.h"
#include "launcher/policy/environment.h"

/* Its own directory may hold programs that cannot run, and those must stay out of PATH. */
static char *directory_with_link(const struct places *places, const char *program)
{
    AUTO_FREE char *name = state_name(program);
    AUTO_FREE char *directory = xformat("%s/bin/%s", places->state, name);
    AUTO_FREE char *link = path_join(directory, "enclos");

    if (access(link, F_OK) < 0 &&
        (make_directories(directory) || (symlink(program, link) < 0 && errno != EEXIST)))
        return NULL;
    return xstrdup(directory);
}

void offer_own_program(struct plan *plan)
{
    struct rules *rules = &plan->setup.rules;
    AUTO_CLOSE int fd = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    char path[PATH_MAX];

    if (fd < 0 || fd_name(fd, path) || str_ends(path, DELETED_SUFFIX))
        return;
    if (!is_pinned(rules, span_str(path)))
        rules->own_program =
            (struct own_program){xstrdup(path), path_parent(path), .fd = take_fd(&fd)};
    if (environment_finds(&plan->environment, "enclos"))
        return;
    rules->own_program.links = directory_with_link(rules->places, path);
    if (rules->own_program.links)
        environment_extend_path(&plan->environment, rules->own_program.links);
}
