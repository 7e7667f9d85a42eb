/* Calls that only ask about a file. */
#include <errno.h>
#include <fcntl.h>

#include "launcher/monitor/judges.h"
#include "launcher/monitor/serve.h"

/* access(2) knows nothing of Landlock, and a program that is told yes may retry for long. */
int judge_may_write(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct search search = {.op = ENCLOG__DENY__OP__WRITE,
                            .operand = request->call->first,
                            .how = how_to_find(request_flags(request))};
    int answer = find_object(request, search, &object);

    if (answer || name_is_anonymous(object.path) || is_served(request, &object))
        return answer ?: CONTINUE;
    struct action action = action_on(search.op, &object, FS_WRITE_FILE);

    return decide(request->monitor->rules, &action).reason ? -EACCES : CONTINUE;
}

/* readlink and chdir, which Landlock refuses only for another process's links in /proc. */
int judge_lookup(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct search search = {.op = ENCLOG__DENY__OP__READ,
                            .operand = request->call->first,
                            .how = how_to_find(request_flags(request))};
    int answer = find_object(request, search, &object);

    if (answer || !S_ISLNK(object.st.st_mode))
        return answer ?: CONTINUE;
    return require_own_process(request, search.op, &object);
}
