/*
 * Mode, owner, times, attributes and flags, which Landlock leaves open on any path. The monitor
 * makes the call itself on the object that it checked, so the caller cannot swap the path in
 * between.
 */
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/files/emulate.h"
#include "launcher/monitor/files/hidden_objects.h"
#include "launcher/monitor/files/judge_git_config.h"
#include "launcher/monitor/files/observe.h"
#include "launcher/monitor/task/task.h"

/* Returns CONTINUE if the caller may change the object, and is still there to ask for it. */
static outcome permit(const struct request *request, Enclog__Deny__Op op, uint64_t right,
                      const struct object *object)
{
    outcome answer = require_visible(request, op, object);

    if (answer == CONTINUE && !name_is_anonymous(object->path) && !is_own(request, object))
        answer = require(request, action_on(op, object, right));
    return answer != CONTINUE || request_is_live(request) ? answer : -ESRCH;
}

/* Writing moves the times to the present too, so `touch /dev/null` takes no more than that. */
static uint64_t right_to_change(const struct request *request)
{
    bool touches = request->call->perform == set_times && !request_value(request, 0);

    return touches ? FS_WRITE_FILE : RIGHT_METADATA;
}

outcome judge_metadata(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    unsigned flags = request_flags(request);
    struct path_search search = {.op = ENCLOG__DENY__OP__METADATA,
                                 .operand = request->call->first,
                                 .how = how_to_find(flags),
                                 .monitor_acts = true};

    if (flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    outcome answer = find_object(request, search, &object);

    if (answer == UNDECIDED && probes_git_config_mode(request, &object) &&
        !is_hidden(request->monitor, &object))
        return request_is_live(request) ? set_mode(request, object.fd) : -ESRCH;
    if (answer == UNDECIDED)
        answer = permit(request, search.op, right_to_change(request), &object);
    if (answer != CONTINUE)
        return answer;
    return request->call->perform(request, object.fd) ?: observe_mode(request, &object);
}

outcome judge_truncate(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct path_search search = {.op = ENCLOG__DENY__OP__WRITE,
                                 .operand = request->call->first,
                                 .monitor_acts = !landlock_judges_truncation(request)};
    outcome answer = find_object(request, search, &object);

    if (answer != UNDECIDED)
        return answer;
    if (!S_ISREG(object.st.st_mode))
        return S_ISDIR(object.st.st_mode) ? -EISDIR : -EINVAL;
    answer = permit(request, search.op, FS_TRUNCATE, &object);
    if (answer == CONTINUE)
        answer = observe_truncate(request, &object);
    if (answer != CONTINUE || !(search.monitor_acts || is_own(request, &object)))
        return answer;
    return or_errno(truncate(fd_link(object.fd).path, (off_t)request_value(request, 0)));
}

/* Below, the path under /proc leads to the object itself, even if that is a symbolic link. */

int set_mode(const struct request *request, int fd)
{
    struct stat st;

    if (fstat(fd, &st) == 0 && S_ISLNK(st.st_mode))
        return -EOPNOTSUPP;
    return or_errno(chmod(fd_link(fd).path, (mode_t)request_value(request, 0)));
}

int set_owner(const struct request *request, int fd)
{
    return or_errno(fchownat(fd, "", (uid_t)request_value(request, 0),
                             (gid_t)request_value(request, 1), AT_EMPTY_PATH));
}

static int read_times(const struct request *request, void *times, size_t size)
{
    uint64_t address = request_value(request, 0);

    return address ? task_read(request->tid, address, times, size) : 0;
}

/* A null pointer means "now". */
static int apply_times(const struct request *request, int fd, const struct timespec times[2])
{
    return or_errno(
        utimensat(AT_FDCWD, fd_link(fd).path, request_value(request, 0) ? times : NULL, 0));
}

int set_times(const struct request *request, int fd)
{
    struct timespec times[2] = {0};

    return read_times(request, times, sizeof(times)) ?: apply_times(request, fd, times);
}

int set_times_in_micros(const struct request *request, int fd)
{
    struct timeval given[2] = {0};
    struct timespec times[2];
    int error = read_times(request, given, sizeof(given));

    for (size_t i = 0; i < COUNT(times) && !error; i++) {
        if ((uint64_t)given[i].tv_usec >= MICROS_PER_SECOND)
            return -EINVAL;
        TIMEVAL_TO_TIMESPEC(&given[i], &times[i]);
    }
    return error ?: apply_times(request, fd, times);
}

int set_times_in_seconds(const struct request *request, int fd)
{
    struct utimbuf given = {0};
    int error = read_times(request, &given, sizeof(given));
    struct timespec times[2] = {{given.actime, 0}, {given.modtime, 0}};

    return error ?: apply_times(request, fd, times);
}

static int read_attribute_name(const struct request *request, char name[XATTR_NAME_MAX + 1])
{
    int error = task_read_string(request->tid, request_value(request, 0), name, XATTR_NAME_MAX + 1);

    return error == -ENAMETOOLONG ? -ERANGE : error;
}

int set_attribute(const struct request *request, int fd)
{
    char name[XATTR_NAME_MAX + 1];
    size_t size = request_value(request, 2);

    if (size > XATTR_SIZE_MAX)
        return -E2BIG;
    AUTO_FREE void *value = xcalloc(size, 1);
    int flags = (int)request_value(request, 3), error = read_attribute_name(request, name);

    if (!error)
        error = task_read(request->tid, request_value(request, 1), value, size);
    return error ?: or_errno(setxattr(fd_link(fd).path, name, value, size, flags));
}

int remove_attribute(const struct request *request, int fd)
{
    char name[XATTR_NAME_MAX + 1];

    return read_attribute_name(request, name) ?: or_errno(removexattr(fd_link(fd).path, name));
}

/* All but one of these commands take an int, whatever size their number states. */
int set_inode_flags(const struct request *request, int fd)
{
    uint32_t command = (uint32_t)request_value(request, 0);
    struct fsxattr value = {0};
    struct stat st;

    if (fstat(fd, &st) < 0 || !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
        return -ENOTTY;
    int error = task_read(request->tid, request_value(request, 1), &value,
                          command == FS_IOC_FSSETXATTR ? sizeof(value) : sizeof(int));
    AUTO_CLOSE int file = error ? error : reopen(fd, O_RDONLY | O_NONBLOCK);

    if (file == -EACCES)
        file = reopen(fd, O_WRONLY | O_NONBLOCK);
    return file < 0 ? file : or_errno(ioctl(file, command, &value));
}
