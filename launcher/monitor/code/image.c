#include "launcher/monitor/code/image.h"

#include "common/cleanup.h"
#include "launcher/monitor/code/code_cache.h"
#include "launcher/monitor/code/operand.h"
#include "launcher/monitor/files/editors.h"
#include "launcher/monitor/files/hidden_objects.h"
#include "launcher/monitor/task/arch.h"
#include "launcher/monitor/task/resolve.h"
#include "launcher/monitor/task/task.h"
#include "launcher/policy/decide.h"
#include <elf.h>
#include <fcntl.h>

struct image *image_new(struct monitor *monitor, pid_t tid)
{
    struct image *image = xcalloc(1, sizeof(*image));

    image->monitor = monitor;
    image->tid = tid;
    image->program.fd = image->loader.fd = image->cwd.fd = -1;
    FOR_EACH_IN_ARRAY(script, image->scripts)
        script->fd = -1;
    return image;
}

void image_free(struct image **image)
{
    object_close(&(*image)->program);
    object_close(&(*image)->loader);
    object_close(&(*image)->cwd);
    FOR_EACH_IN_ARRAY(script, (*image)->scripts)
        object_close(script);
    buf_free(&(*image)->argv);
    free(*image);
}

enum reason image_admit_program(struct image *image)
{
    image->refused = &image->program;
    return admit_code(image->monitor, &image->program, &image->start.program);
}

static bool find_script(const struct image *image, const char *name, const char *suffix,
                        struct object *script)
{
    AUTO_FREE char *path = xformat("%s%s", name, suffix);

    if (!resolve_name(image->tid, path, script) && S_ISREG(script->st.st_mode))
        return true;
    object_close(script);
    return false;
}

static void find_operand(const struct image *image, struct object *script)
{
    struct script_operand operand = script_operand(image->program.path, buf_span(&image->argv));

    if (operand.name && !find_script(image, operand.name, "", script) && operand.suffix)
        find_script(image, operand.name, operand.suffix, script);
}

enum reason image_admit_scripts(struct image *image)
{
    struct object *marked = &image->scripts[0], *operand = &image->scripts[1];
    struct start *start = &image->start;

    if (marked->fd >= 0 && is_hidden(image->monitor, marked)) {
        image->refused = marked;
        return REASON_HIDDEN;
    }
    /* An attempt has the arguments that were given, not those that the interpreter would get. */
    if (!start->unconfirmed || marked->fd < 0)
        find_operand(image, operand);
    if (objects_are_same(marked, operand))
        object_close(operand);
    FOR_EACH_IN_ARRAY(script, image->scripts) {
        if (script->fd < 0 || !can_be_script(image->monitor, script))
            continue;
        enum reason reason =
            admit_script(image->monitor, script, &start->scripts[start->script_count++]);

        image->refused = script;
        if (reason)
            return reason;
    }
    return NO_REASON;
}

bool image_record(struct image *image)
{
    struct writer writer;

    image->start.argv = buf_span(&image->argv);
    image->start.cwd = image->cwd.path;
    image->start.ancestor = editors_starter_of(image->monitor->editors, image->start.actor.pid);
    if (!record_exec(image->monitor->recorder, &image->start, &writer))
        return false;
    editors_note_exec(image->monitor->editors, image->start.actor.pid, writer, image->program.path,
                      image->start.argv);
    return image->loader.fd < 0 || code_cache_record_load(image->monitor, image->tid,
                                                          &image->loader, &image->hashed_loader);
}

/* All that is read here comes from the new process, which has one thread, and that is stopped. */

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

/* 0 if it is none of them. */
static uint32_t find_early_argument(struct span argv, const char *name)
{
    struct span word;

    for (uint32_t i = 0; i <= LAST_SCRIPT_POSITION && span_take_until(&argv, '\0', &word); i++)
        if (i && span_is(word, name))
            return i;
    return 0;
}

/* Any program can be given any first argument, or a link with any name. */
static void note_name(struct image *image, const char *name, uint32_t position)
{
    const struct object *file = position ? &image->scripts[0] : &image->program;
    const char *first = buf_str(&image->argv);
    const struct rules *rules = image->monitor->rules;
    struct start *start = &image->start;

    start->name_at = position;
    start->has_name_at =
        position || strcmp(first, name) == 0 || strcmp(first, path_name(name)) == 0;
    start->name_is_pinned = start->has_name_at && is_pinned(rules, span_str(file->path)) &&
                            is_fixed_name_of(rules, name, file->path);
}

/* If the path was not the program, the kernel has passed it to an interpreter. */
static int find_marked_script(struct image *image)
{
    struct object *script = &image->scripts[0];
    char name[OBJECT_PATH_MAX];
    int error = read_exec_name(image->tid, name);

    if (error)
        return error;
    uint32_t position = find_early_argument(buf_span(&image->argv), name);

    if (position &&
        (resolve_name(image->tid, name, script) || objects_are_same(script, &image->program)))
        object_close(script);
    note_name(image, name, script->fd < 0 ? 0 : position);
    return 0;
}

static bool is_cached_loader(struct monitor *monitor, const struct mapping *mapping)
{
    struct stat st;

    return stat(mapping->path, &st) == 0 && (uint32_t)st.st_ino == (uint32_t)mapping->inode &&
           code_cache_has(monitor, mapping->path, &st, CACHED_LOAD);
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
        if (is_cached_loader(image->monitor, &mapping))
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
