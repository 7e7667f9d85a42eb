#include "launcher/monitor/image.h"

#include <fcntl.h>
#include <sys/ptrace.h>

#include "audit/format.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/monitor/task.h"
#include "launcher/policy/decide.h"

const char *program_refusal(struct monitor *monitor, const struct object *object,
                            struct pinned_file *file)
{
    if (name_is_anonymous(object->path))
        return "programs run only from pinned directories, never from memory";
    const char *reason = refusal(monitor->rules, FS_EXECUTE, span_str(object->path));

    return reason ?: pins_admit(monitor->pins, object->fd, object->path, file);
}

/* All of it comes from the new process, which has one thread, and that one is stopped. */
struct image {
    struct actor actor;
    struct object program, cwd;
    struct buf argv;
};

static void image_free(struct image *image)
{
    object_close(&image->program);
    object_close(&image->cwd);
    buf_free(&image->argv);
}

static int inspect(pid_t pid, struct image *image)
{
    struct lookup cwd = {.tid = pid, .dirfd = AT_FDCWD, .path = "", .how = FIND_MAY_BE_EMPTY};
    AUTO_CLOSE int arguments = task_open(pid, "cmdline", O_RDONLY);
    int error = arguments < 0 ? arguments : read_all(arguments, MAX_OPENING_SIZE, &image->argv);

    if (error || !image->actor.has_image || !image->argv.len ||
        image->argv.data[image->argv.len - 1])
        return error ?: -ESRCH;
    return fd_name(image->program.fd, image->program.path) ?: resolve(&cwd, &image->cwd);
}

static bool is_still_stopped(pid_t pid)
{
    unsigned long message;

    return ptrace(PTRACE_GETEVENTMSG, pid, NULL, &message) == 0;
}

bool admit_image(struct monitor *monitor, pid_t pid)
{
    __attribute__((cleanup(image_free))) struct image image = {.program.fd = -1, .cwd.fd = -1};
    struct denial denial = {.op = ENCLOG__DENY__OP__EXEC, .target = SPAN_LITERAL("(unknown)")};
    struct pinned_file file;

    image.program.fd = task_open(pid, "exe", O_PATH);
    actor_of(pid, image.program.fd, &image.actor);
    int error = inspect(pid, &image);

    /* Killed while it was looked at: it never ran, and what was read may be cut short. */
    if (!is_still_stopped(pid))
        return false;
    if (error) {
        denial.reason = "the monitor could not read the new program, so it was killed unrun";
    } else {
        denial.target = span_str(image.program.path);
        denial.reason = program_refusal(monitor, &image.program, &file);
    }
    if (!denial.reason)
        return record_exec(monitor->recorder, &image.actor, &file, buf_span(&image.argv),
                           image.cwd.path);
    image.actor.has_image = false; /* The program that asked is gone. */
    record_deny(monitor->recorder, &image.actor, &denial);
    return false;
}
