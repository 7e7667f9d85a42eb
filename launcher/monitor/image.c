#include "launcher/monitor/image.h"

#include "common/cleanup.h"
#include "launcher/monitor/editors.h"
#include "launcher/monitor/familiar.h"
#include "launcher/monitor/operand.h"
#include "launcher/monitor/resolve.h"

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
    if (!record_exec(image->monitor->recorder, &image->start, &writer))
        return false;
    editors_note_exec(image->monitor->editors, image->start.actor.pid, writer, image->program.path,
                      image->start.argv);
    return image->loader.fd < 0 ||
           familiar_record_load(image->monitor, image->tid, &image->loader, &image->hashed_loader);
}
