/* Executable mappings of files. Landlock allows them for any file that can be read. */
#include <errno.h>
#include <sys/mman.h>

#include "common/path.h"
#include "launcher/monitor/calls/judges.h"
#include "launcher/monitor/code/admit.h"
#include "launcher/monitor/code/code_cache.h"
#include "launcher/monitor/task/task.h"

#define PERSONALITY_QUERY UINT32_MAX

static outcome load_or_deny(const struct request *request, const struct object *object,
                            const struct hashed_file *file, enum reason reason)
{
    if (reason)
        return deny_object(request, ENCLOG__DENY__OP__LOAD, object, reason);
    if (!request_is_live(request) ||
        !code_cache_record_load(request->monitor, request->tid, object, file))
        return -EACCES;
    return CONTINUE;
}

outcome judge_known_mapping(const struct request *request)
{
    struct task_path link = task_fd_link(request->tid, (int)request_value(request, 0));
    char name[PATH_MAX];
    struct stat st;

    if (request_flags(request) & MAP_ANONYMOUS)
        return CONTINUE;
    if (read_link(link.text, name) || stat(link.text, &st) < 0)
        return UNDECIDED;
    return code_cache_has(request->monitor, name, &st, CACHED_LOAD) ? CONTINUE : UNDECIDED;
}

outcome judge_mapping(const struct request *request)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    int fd = task_open_fd(request->tid, (int)request_value(request, 0));
    struct hashed_file file;

    if (fd == -EBADF)
        return fd;
    if (fd < 0 || object_adopt(&object, fd))
        return deny_call(request, EACCES, REASON_MAPPING_UNKNOWN);
    /* /dev/zero is plain memory, and the other kinds cannot be mapped. */
    if (!S_ISREG(object.st.st_mode) && !S_ISBLK(object.st.st_mode))
        return CONTINUE;
    return load_or_deny(request, &object, &file, admit_code(request->monitor, &object, &file));
}

static outcome judge_mapped_file(const struct request *request, const struct mapping *mapping)
{
    AUTO_OBJECT struct object object = NO_OBJECT;
    struct hashed_file file;
    enum reason reason = admit_mapping(request->monitor, mapping, &object, &file);

    return load_or_deny(request, &object, &file, reason);
}

outcome judge_protection(const struct request *request)
{
    uint64_t start = request_value(request, 0) & ADDRESS_BITS;
    uint64_t end = start + request_value(request, 1);
    struct mapping mapping;
    outcome answer = CONTINUE;

    if (end <= start)
        return CONTINUE; /* It does nothing, or fails. */
    AUTO_MAPS struct maps maps = maps_open(request->tid, start, end);

    while (answer == CONTINUE && maps_next(&maps, &mapping))
        if (!mapping.executable)
            answer = judge_mapped_file(request, &mapping);
    return maps.error ? deny_call(request, EACCES, REASON_MAPPING_UNKNOWN) : answer;
}

outcome judge_personality(const struct request *request)
{
    if ((uint32_t)request_value(request, 0) == PERSONALITY_QUERY)
        return CONTINUE;
    return deny_call(request, EPERM, REASON_READ_IMPLIES_EXEC);
}
