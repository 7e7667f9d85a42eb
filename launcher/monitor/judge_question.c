/* Calls that only ask about a file. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "launcher/monitor/judges.h"
#include "launcher/monitor/serve.h"

/* access(2) knows nothing of Landlock, and a program that is told yes may retry for long. */
outcome judge_may_write(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct search search = {.op = ENCLOG__DENY__OP__WRITE,
                            .operand = request->call->first,
                            .how = how_to_find(request_flags(request))};
    outcome answer = find_object(request, search, &object);

    if (answer != UNDECIDED || name_is_anonymous(object.path) || is_served(request, &object))
        return or_continue(answer);
    struct action action = action_on(search.op, &object, FS_WRITE_FILE);

    return decide(request->monitor->rules, &action).reason ? -EACCES : CONTINUE;
}

/* Only for speed: realpath(3) asks of every directory on its way, and gcc calls it a lot. */
static bool meets_no_link(const struct request *request)
{
    char path[PATH_MAX];

    if (request_read_path(request, path) || path[0] != '/')
        return false;
    AUTO_CLOSE int fd = open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);

    return fd >= 0 || fd == -ENOENT;
}

/* readlink and chdir, which Landlock refuses only for another process's links in /proc. */
outcome judge_lookup(const struct request *request)
{
    if (meets_no_link(request))
        return CONTINUE;
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct search search = {.op = ENCLOG__DENY__OP__READ,
                            .operand = request->call->first,
                            .how = how_to_find(request_flags(request))};
    outcome answer = find_object(request, search, &object);

    if (answer != UNDECIDED || !S_ISLNK(object.st.st_mode))
        return or_continue(answer);
    return require_own_process(request, search.op, &object);
}
