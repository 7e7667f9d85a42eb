/* All that is read here comes from the new process, which has one thread, and that is stopped. */
#include "launcher/monitor/exec_stop.h"

#include <elf.h>
#include <fcntl.h>

#include "common/cleanup.h"
#include "launcher/monitor/arch.h"
#include "launcher/monitor/familiar.h"
#include "launcher/monitor/image.h"
#include "launcher/monitor/resolve.h"
#include "launcher/monitor/task.h"

#define MAX_AUXV_SIZE (4 * KIB)
/* Each of up to five interpreters puts its name and an argument before the script's name. */
#define LAST_SCRIPT_POSITION 10

static int inspect(struct image *image)
{
    int exe = task_open(image->tid, "exe", O_PATH);
    const struct buf *argv = &image->argv;

    actor_of(image->tid, exe, &image->start.actor);
    int error = exe < 0 ? exe : object_adopt(&image->program, exe);

    if (!error)
        error = task_read_file(image->tid, "cmdline", MAX_OPENING_SIZE, &image->argv);
    if (error || !image->start.actor.has_image || !argv->len || argv->data[argv->len - 1])
        return error ?: -ESRCH;
    return resolve_cwd(image->tid, &image->cwd);
}

/* The path that was given to exec, as the kernel used it. */
static int read_exec_name(pid_t pid, char name[OBJECT_PATH_MAX])
{
    AUTO_BUF struct buf auxv = {0};
    int error = task_read_file(pid, "auxv", MAX_AUXV_SIZE, &auxv);
    const Elf64_auxv_t *entries = (const void *)auxv.data;

    for (size_t i = 0; !error && i < auxv.len / sizeof(*entries); i++)
        if (entries[i].a_type == AT_EXECFN)
            return task_read_string(pid, entries[i].a_un.a_val, name, OBJECT_PATH_MAX);
    return error ?: -ENOENT;
}

static bool is_early_argument(struct span argv, const char *name)
{
    struct span word;

    for (int i = 0; i <= LAST_SCRIPT_POSITION && span_take_until(&argv, '\0', &word); i++)
        if (i && span_is(word, name))
            return true;
    return false;
}

/* If the path was not the program, the kernel has passed it to an interpreter. */
static int find_marked_script(struct image *image)
{
    struct object *script = &image->scripts[0];
    char name[OBJECT_PATH_MAX];
    int error = read_exec_name(image->tid, name);

    if (!error && is_early_argument(buf_span(&image->argv), name) &&
        (resolve_name(image->tid, name, script) || objects_are_same(script, &image->program)))
        object_close(script);
    return error;
}

static bool is_familiar_loader(struct monitor *monitor, const struct mapping *mapping)
{
    struct stat st;

    return stat(mapping->path, &st) == 0 && (uint32_t)st.st_ino == (uint32_t)mapping->inode &&
           is_familiar(monitor, mapping->path, &st, FAMILIAR_LOAD);
}

/* Beside the program, the kernel has mapped the loader that the program names. */
static enum reason admit_loader(struct image *image)
{
    AUTO_MAPS struct maps maps = maps_open(image->tid, 0, UINT64_MAX);
    bool name_can_move = is_build_place(image->monitor, image->program.path);
    struct mapping mapping;

    while (maps_next(&maps, &mapping)) {
        if (mapping_is_of(&mapping, &image->program, name_can_move))
            continue;
        if (is_familiar_loader(image->monitor, &mapping))
            return NO_REASON;
        image->refused = &image->loader;
        return admit_mapping(image->monitor, &mapping, &image->loader, &image->hashed_loader);
    }
    return maps.error ? REASON_PROGRAM_UNREADABLE : NO_REASON;
}

static enum reason admit(struct image *image)
{
    if (inspect(image))
        return REASON_PROGRAM_UNREADABLE;
    enum reason reason = image_admit_program(image);

    if (!reason && arch_of_stopped(image->tid) != NATIVE_AUDIT_ARCH)
        reason = REASON_FOREIGN_PROGRAM;
    if (!reason && find_marked_script(image))
        reason = REASON_PROGRAM_UNREADABLE;
    if (!reason)
        reason = admit_loader(image);
    return reason ?: image_admit_scripts(image);
}

bool admit_stopped_exec(struct monitor *monitor, pid_t pid)
{
    AUTO_IMAGE struct image *image = image_new(monitor, pid);
    struct denial denial = {.op = ENCLOG__DENY__OP__EXEC, .reason = admit(image)};

    /* Killed while it was looked at: it never ran, and what was read may be cut short. */
    if (!arch_of_stopped(pid))
        return false;
    if (!denial.reason)
        return image_record(image);
    denial.target = span_str(image->refused ? image->refused->path : "(unknown)");
    image->start.actor.has_image = false; /* The program that asked is gone. */
    record_deny(monitor->recorder, &image->start.actor, &denial);
    return false;
}
