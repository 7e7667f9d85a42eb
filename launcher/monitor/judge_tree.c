/* Adding, removing and moving names. Landlock is the barrier, and goes by the parent directory. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "launcher/monitor/judges.h"
#include "launcher/policy/decide.h"

static uint64_t right_to_make(mode_t mode)
{
    switch (mode & S_IFMT) {
    case S_IFDIR:
        return FS_MAKE_DIR;
    case S_IFLNK:
        return FS_MAKE_SYM;
    case S_IFIFO:
        return FS_MAKE_FIFO;
    case S_IFSOCK:
        return FS_MAKE_SOCK;
    case S_IFCHR:
        return FS_MAKE_CHAR;
    case S_IFBLK:
        return FS_MAKE_BLOCK;
    default:
        return FS_MAKE_REG;
    }
}

static uint64_t right_to_remove(bool directory)
{
    return directory ? FS_REMOVE_DIR : FS_REMOVE_FILE;
}

static int find_entry(const struct request *request, Enclog__Deny__Op op, struct operand operand,
                      unsigned how, struct object *object)
{
    return find_object(
        request, (struct search){.op = op, .operand = operand, .how = how | FIND_ENTRY}, object);
}

int judge_create(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    Enclog__Deny__Op op = ENCLOG__DENY__OP__CREATE;
    mode_t mode = request_flags(request);
    int answer = find_entry(request, op, request->call->first, FIND_MAY_BE_MISSING, &object);

    if (answer || object.fd >= 0 || (object.slash_follows && !S_ISDIR(mode)))
        return answer ?: CONTINUE;
    return require(request, right_to_make(mode), object_parent(&object), denial_of(op, &object));
}

int judge_remove(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    Enclog__Deny__Op op = ENCLOG__DENY__OP__REMOVE;
    uint64_t right = right_to_remove(request_flags(request) & AT_REMOVEDIR);
    int answer = find_entry(request, op, request->call->first, 0, &object);

    return answer ?: require(request, right, object_parent(&object), denial_of(op, &object));
}

static struct denial denial_of_pair(Enclog__Deny__Op op, const struct object *from,
                                    const struct object *to)
{
    return (struct denial){.op = op, .target = span_str(from->path), .to = span_str(to->path)};
}

/* EXDEV, EEXIST and ENOENT, which are no denials. */
static bool rename_fails_before_landlock(unsigned flags, const struct object *from,
                                         const struct object *to)
{
    return from->st.st_dev != to->st.st_dev ||
           (flags & (to->fd >= 0 ? RENAME_NOREPLACE : RENAME_EXCHANGE));
}

int judge_rename(const struct request *request)
{
    AUTO_OBJECT struct object from = NO_OBJECT, to = NO_OBJECT;
    Enclog__Deny__Op op = ENCLOG__DENY__OP__RENAME;
    int answer = find_entry(request, op, request->call->first, 0, &from);

    if (!answer)
        answer = find_entry(request, op, request->call->second, FIND_MAY_BE_MISSING, &to);
    if (answer || rename_fails_before_landlock(request_flags(request), &from, &to))
        return answer ?: CONTINUE;
    struct denial denial = denial_of_pair(op, &from, &to);

    /* A place with one of the rights to change names has them all, so two checks suffice. */
    answer =
        require(request, right_to_remove(S_ISDIR(from.st.st_mode)), object_parent(&from), denial);
    if (answer != CONTINUE)
        return answer;
    return require(request, right_to_make(from.st.st_mode), object_parent(&to), denial);
}

int judge_link(const struct request *request)
{
    AUTO_OBJECT struct object from = NO_OBJECT, to = NO_OBJECT;
    unsigned flags = request_flags(request);
    struct search source = {
        .op = ENCLOG__DENY__OP__LINK,
        .operand = request->call->first,
        .how = how_to_find(flags) | (flags & AT_SYMLINK_FOLLOW ? 0 : FIND_NO_FOLLOW),
    };
    int answer = find_object(request, source, &from);

    if (!answer)
        answer = find_entry(request, source.op, request->call->second, FIND_MAY_BE_MISSING, &to);
    if (answer || to.fd >= 0 || to.slash_follows || from.st.st_dev != to.st.st_dev)
        return answer ?: CONTINUE;
    struct denial denial = denial_of_pair(source.op, &from, &to);

    answer = require(request, right_to_make(from.st.st_mode), object_parent(&to), denial);
    if (answer != CONTINUE || (rights_at(request->monitor->rules, object_parent(&from)) & FS_REFER))
        return answer;
    denial.reason = "a second name would make the file writable; copy it instead";
    return deny(request, EXDEV, denial);
}
