#include "launcher/monitor/files/hidden_objects.h"

#include <errno.h>
#include <stdio.h>

bool is_hidden(const struct monitor *monitor, const struct object *object)
{
    return hidden_file(monitor->rules->hidden, object->path, object->fd, &object->st);
}

outcome require_visible(const struct request *request, Enclog__Deny__Op op,
                        const struct object *object)
{
    return is_hidden(request->monitor, object) ? deny_object(request, op, object, REASON_HIDDEN)
                                               : CONTINUE;
}

static bool carries_hidden(const struct request *request, Enclog__Deny__Op op,
                           const struct object *object, const char *to)
{
    struct hidden *hidden = request->monitor->rules->hidden;

    if (object->fd < 0)
        return false;
    if (S_ISLNK(object->st.st_mode))
        return hidden_behind(hidden, to);
    return op == ENCLOG__DENY__OP__RENAME && S_ISDIR(object->st.st_mode) &&
           hidden_moves_along(hidden, object->path, to);
}

outcome require_visible_pair(const struct request *request, Enclog__Deny__Op op,
                             const struct object *from, const struct object *to)
{
    bool exchanges = op == ENCLOG__DENY__OP__RENAME && (request_flags(request) & RENAME_EXCHANGE);

    if (!is_hidden(request->monitor, from) && !is_hidden(request->monitor, to) &&
        !carries_hidden(request, op, from, to->path) &&
        !(exchanges && carries_hidden(request, op, to, from->path)))
        return CONTINUE;
    return deny(request, EACCES,
                (struct denial){op, span_str(from->path), span_str(to->path), REASON_HIDDEN});
}
