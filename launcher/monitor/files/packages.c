#include "launcher/monitor/files/packages.h"

#include <fcntl.h>
#include <pthread.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "launcher/monitor/files/pnpm.h"
#include "launcher/monitor/task/task.h"

#define MAX_COMMAND_LINE (2 * MIB)

/*
 * These climb from the workspace to the real home, and stop if they cannot read what they find. For
 * them the file is empty. Any other program is refused, and that is logged.
 */
static const struct {
    const char *file, *program, *script;
} climbers[] = {
    {".cargo/config.toml", "cargo", NULL},
    {".cargo/config", "cargo", NULL},
    {".npmrc", "node", "yarn"},
    {".yarnrc", "node", "yarn"},
    {".yarnrc.yml", "node", "yarn"},
};

struct packages {
    const struct toolchains *carried;
    struct pnpm_records *pnpm;
    pthread_mutex_t lock;
    bool *is_fresh; /* for each overlay */
};

struct packages *packages_new(const struct toolchains *carried)
{
    struct packages *packages = xcalloc(1, sizeof(*packages));

    *packages = (struct packages){carried, pnpm_records_new(carried), PTHREAD_MUTEX_INITIALIZER,
                                  xcalloc(carried->overlays.len + 1, sizeof(bool))};
    return packages;
}

static const char *below(const char *path, const char *directory)
{
    if (!path || !directory || !path_within(span_str(path), directory))
        return NULL;
    path += strlen(directory);
    return path + (*path == '/');
}

static const struct overlay *overlay_at(const struct toolchains *carried, const char *in_home)
{
    FOR_EACH(overlay, &carried->overlays)
        if (below(in_home, overlay->name))
            return overlay;
    return NULL;
}

static const struct preset *preset_at(const struct toolchains *carried, const char *in_home)
{
    FOR_EACH(preset, &carried->presets)
        if (in_home && strcmp(in_home, preset->name) == 0)
            return preset;
    return NULL;
}

bool packages_watch(const struct packages *packages, const char *path)
{
    const char *in_home = below(path, packages->carried->home);

    return is_pnpm_record(path) || (in_home && (overlay_at(packages->carried, in_home) ||
                                                preset_at(packages->carried, in_home)));
}

void packages_prepare(struct packages *packages, const char *path, struct path_search search)
{
    const struct toolchains *carried = packages->carried;
    const char *in_home = below(path, carried->home);
    const struct overlay *overlay = in_home ? overlay_at(carried, in_home) : NULL;

    if (!overlay)
        return;
    const char *relative = below(in_home, overlay->name);
    bool *is_fresh = &packages->is_fresh[overlay - carried->overlays.at];

    pthread_mutex_lock(&packages->lock);
    if (!*is_fresh)
        overlay_refresh(overlay, carried->home);
    *is_fresh = true;
    /* A program is copied too: it may run from the private home, but not from the user's cache. */
    if (search.op != ENCLOG__DENY__OP__READ || overlay_copies_whole(overlay, relative))
        overlay_unshare(overlay, carried->home, relative, !(search.how & FIND_ENTRY));
    pthread_mutex_unlock(&packages->lock);
}

static bool add_preset(struct buf *text, const struct preset *preset, const struct object *object)
{
    AUTO_CLOSE int fd = reopen(object->fd, O_RDONLY);

    buf_add_str(text, preset->text);
    return fd >= 0 && !read_all(fd, preset->can_repeat ? MAX_TOOL_CONFIG_SIZE : 0, text);
}

static bool caller_is(const struct request *request, const char *name, bool must_be_pinned)
{
    AUTO_CLOSE int image = task_open(request->tid, "exe", O_PATH);
    char path[PATH_MAX];

    return image >= 0 && !fd_name(image, path) && strcmp(path_name(path), name) == 0 &&
           (!must_be_pinned || is_pinned(request->monitor->rules, span_str(path)));
}

/* Whether the name of its first argument starts so, as yarn.js and yarn-4.0.0.cjs do. */
static bool caller_runs(const struct request *request, const char *script)
{
    AUTO_BUF struct buf words = {0};

    if (task_read_file(request->tid, "cmdline", MAX_COMMAND_LINE, &words))
        return false;
    size_t second = strlen(buf_str(&words)) + 1;

    return second < words.len &&
           span_starts(span_str(path_name(buf_str(&words) + second)), span_str(script));
}

static bool is_met_by_climbing(const struct request *request, const struct object *object)
{
    const struct rules *rules = request->monitor->rules;

    if (rights_at(rules, span_str(object->path)) & FS_READ_FILE)
        return false;
    /* By the inode, as it is often a link into a directory of dotfiles. */
    FOR_EACH_IN_ARRAY(climber, climbers) {
        AUTO_FREE char *path = path_join(rules->places->home, climber->file);
        struct stat st;

        if (stat(path, &st) == 0 && st.st_dev == object->st.st_dev &&
            st.st_ino == object->st.st_ino)
            return caller_is(request, climber->program, true) &&
                   (!climber->script || caller_runs(request, climber->script));
    }
    return false;
}

outcome packages_open(const struct request *request, const struct object *object, uint64_t flags)
{
    const struct packages *packages = request->monitor->packages;
    const struct toolchains *carried = packages->carried;
    const struct preset *preset = preset_at(carried, below(object->path, carried->home));
    bool reads = object->fd >= 0 && S_ISREG(object->st.st_mode) && !(flags & (O_ACCMODE | O_TRUNC));
    AUTO_BUF struct buf text = {0};

    /* Other readers, such as tar, get the file as it is. */
    if (is_pnpm_record(object->path) && is_writable(request->monitor->rules, object->path) &&
        (caller_is(request, "node", false) || caller_is(request, "pnpm", false)) &&
        pnpm_open_record(packages->pnpm, request->monitor->rules, task_process(request->tid),
                         object, reads ? &text : NULL))
        return answer_with_text(request, buf_span(&text), flags & O_CLOEXEC);
    if (reads && preset && add_preset(&text, preset, object))
        return answer_with_text(request, buf_span(&text), flags & O_CLOEXEC);
    if (reads && is_met_by_climbing(request, object))
        return answer_with_text(request, SPAN_LITERAL(""), flags & O_CLOEXEC);
    return CONTINUE;
}

void packages_note_exit(const struct monitor *monitor, pid_t pid)
{
    pnpm_restore_records(monitor->packages->pnpm, monitor->rules, pid);
}
