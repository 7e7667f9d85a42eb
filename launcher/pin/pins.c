#include "launcher/pin/pins.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"

enum state {
    PINNED,
    ADDED,
    CHANGED,
    UNREADABLE,
    DAMAGED
};

static const char *const causes[] = {
    [ADDED] = "it was added after its directory was pinned",
    [CHANGED] = "it changed after its directory was pinned",
    [DAMAGED] = "the record of its pin is damaged",
};

void pins_init(struct pins *pins, const char *store)
{
    *pins = (struct pins){.store = store, .lock = PTHREAD_MUTEX_INITIALIZER};
}

/* Quietly pinning a user's directory again would accept whatever has changed in it since. */
static void prepare_repair(struct pin_job *job)
{
    if (!only_root_writes_directory(job->directory))
        die("the record of the pin of %s is damaged; if you trust that directory as it is now, "
            "run 'enclos pin %s'",
            job->directory, job->directory);
    note("warning: the record of the pin of %s is damaged; making a new one", job->directory);
    job->scope = PIN_ROOT_CHANGES;
}

void pins_add(struct pins *pins, const char *directory, bool show_progress)
{
    struct pin_job job = {pins->store, directory, PIN_EVERYTHING, show_progress};
    struct pin pin = {.directory = directory};
    int error = pin_load(&job, &pin.manifest);

    if (error == -EBADMSG)
        prepare_repair(&job);
    else if (error == -ENOENT && show_progress)
        note("pinning %s; this happens once", directory);
    if (error && pin_update(&job, &pin.manifest))
        die("nothing was run");
    VEC_PUSH(&pins->list, pin);
}

/* The innermost, since the user may have pinned it more recently than the one around it. */
static struct pin *pin_holding(const struct pins *pins, const char *path)
{
    struct pin *best = NULL;

    FOR_EACH(pin, &pins->list)
        if (path_within(span_str(path), pin->directory) && path[strlen(pin->directory)] &&
            (!best || strlen(pin->directory) > strlen(best->directory)))
            best = pin;
    return best;
}

static enum state compare_content(struct pins *pins, int fd, const struct stat *st,
                                  const struct entry *entry)
{
    struct {
        struct stamp stamp;
        struct digest content;
    } seen = {stamp_of(st), entry->content};

    /*
     * Writing through a shared mapping need not move the stamp. A run can map a file of the user's
     * if it has a second name, or had one since it was pinned, which moved the stamp.
     */
    bool beyond_reach = only_root_writes(st);

    if (stamp_equal(&seen.stamp, &entry->stamp) && (beyond_reach || st->st_nlink == 1))
        return PINNED;
    if (beyond_reach && table_get(&pins->rehashed, SPAN_OF(seen)))
        return PINNED;
    AUTO_CLOSE int readable = open(fd_link(fd).path, O_RDONLY | O_CLOEXEC);

    if (readable < 0 || hash_and_stamp(readable, &seen.content, &seen.stamp))
        return UNREADABLE;
    if (beyond_reach)
        table_set(&pins->rehashed, SPAN_OF(seen), 0);
    return digest_equal(&seen.content, &entry->content) ? PINNED : CHANGED;
}

static enum state examine(struct pins *pins, const struct pin *pin, int fd, const struct stat *st,
                          struct pinned_file *file)
{
    const struct manifest *manifest = &pin->manifest;

    if (!manifest_find(manifest, file->relative_path, &file->leaf))
        return ADDED;
    if (!manifest_prove(manifest, file->leaf, &file->proof))
        return DAMAGED;
    struct entry entry = manifest_entry(manifest, file->leaf);

    if (entry.kind == LEAF_UNREADABLE && access(fd_link(fd).path, R_OK) < 0)
        return UNREADABLE;
    if (!S_ISREG(st->st_mode) || entry.kind != file_kind(st))
        return CHANGED;
    file->directory = pin->directory;
    file->root = manifest->root;
    file->leaves = manifest->count;
    file->executable = entry.kind == LEAF_EXECUTABLE;
    file->sha256 = entry.content;
    return compare_content(pins, fd, st, &entry);
}

/* A package upgrade needs nothing from the user. */
static bool repin_if_root_changed(struct pins *pins, struct pin *pin, const char *path,
                                  const struct stat *st)
{
    struct pin_job job = {pins->store, pin->directory, PIN_ROOT_CHANGES, false};
    AUTO_FREE char *parent = path_parent(path);
    struct manifest renewed;

    if (!st->st_nlink || !only_root_writes(st) || !only_root_writes_directory(parent) ||
        pin_update(&job, &renewed))
        return false;
    manifest_unmap(&pin->manifest);
    pin->manifest = renewed;
    return true;
}

static const char *explain(enum state state, const struct pin *pin, struct pinned_file *file)
{
    if (state == UNREADABLE)
        return "the user cannot read it, so it has no hash";
    snprintf(file->reason, sizeof(file->reason), "%s; to accept it, run 'enclos pin %s'",
             causes[state],
             strlen(pin->directory) < sizeof(file->reason) / 2 ? pin->directory : "DIR");
    return file->reason;
}

const char *pins_admit(struct pins *pins, int fd, const char *path, struct pinned_file *file)
{
    struct pin *pin = pin_holding(pins, path);
    struct stat st;

    if (!pin || fstat(fd, &st) < 0)
        return "it is not in a pinned directory";
    file->relative_path = span_str(path + strlen(pin->directory) + 1);
    pthread_mutex_lock(&pins->lock);
    enum state state = examine(pins, pin, fd, &st, file);

    if (state != PINNED && state != UNREADABLE && repin_if_root_changed(pins, pin, path, &st))
        state = examine(pins, pin, fd, &st, file);
    pthread_mutex_unlock(&pins->lock);
    return state == PINNED ? NULL : explain(state, pin, file);
}
