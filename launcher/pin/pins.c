#include "launcher/pin/pins.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>

#include "audit/summary/words.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/path.h"

#define REPIN_COMMAND "run: enclos pin "

void pins_init(struct pins *pins, const char *store)
{
    *pins = (struct pins){.store = store, .known.lock = PTHREAD_MUTEX_INITIALIZER};
}

char *repin_command(const char *directory)
{
    AUTO_BUF struct buf shown = {0}, command = {0};
    size_t len = strlen(directory);
    struct span word = span_at(directory, len + 1);

    escape_for_terminal(&shown, span_str(directory));
    buf_add_str(&command, REPIN_COMMAND);
    if (span_skip(&word, SPAN_LITERAL("~/")))
        buf_add_str(&command, "~/");
    add_command_line(&command, word);
    return xstrdup(shown.len == len && command.len < MAX_LABEL_SIZE / 2 ? buf_str(&command)
                                                                        : REPIN_COMMAND "DIR");
}

/* Quietly pinning a user's directory again would accept whatever has changed in it since. */
static void prepare_repair(struct pin_job *job)
{
    if (!only_root_writes_directory(job->directory))
        die("the record of the pin of %s is damaged; if you trust that directory as it is now, %s",
            job->directory, repin_command(job->directory));
    note("warning: the record of the pin of %s is damaged; making a new one", job->directory);
    job->scope = PIN_ROOT_CHANGES;
}

void pins_add(struct pins *pins, const char *directory, const char *root, bool show_progress)
{
    struct pin_job job = {pins->store, directory, PIN_EVERYTHING, show_progress};
    struct pin pin = {.directory = directory,
                      .only_root_writes = only_root_writes_directory(directory),
                      .fixed = root != NULL};
    int error = pin_load(&job, &pin.manifest);

    if (error && error != -ENOENT && error != -EBADMSG)
        die("cannot read the pin of %s in %s: %s; nothing was run", directory, pins->store,
            strerror(-error));
    if (error == -EBADMSG)
        prepare_repair(&job);
    else if (error == -ENOENT && show_progress)
        note("pinning %s; this happens once", directory);
    if (error && pin_update(&job, &pin.manifest))
        die("nothing was run");
    if (root && strcmp(root, digest_hex(&pin.manifest.root).text) != 0)
        die("the policy fixes %s as sha256:%s, but its root is sha256:%s; change the policy, or "
            "restore the content and %s",
            directory, root, digest_hex(&pin.manifest.root).text, repin_command(directory));
    VEC_PUSH(&pins->list, pin);
}

/* The innermost, since the user may have pinned it more recently than the one around it. */
struct pin *pin_holding(const struct pins *pins, const char *path)
{
    struct pin *best = NULL;

    FOR_EACH(pin, &pins->list)
        if (path_within(span_str(path), pin->directory) && path[strlen(pin->directory)] &&
            (!best || strlen(pin->directory) > strlen(best->directory)))
            best = pin;
    return best;
}

bool pins_must_check(const struct pins *pins, const char *path, const struct stat *st)
{
    const struct pin *pin = S_ISREG(st->st_mode) ? pin_holding(pins, path) : NULL;

    return pin && !(pin->only_root_writes && only_root_writes(st));
}

/* A run can map a file of the user's for writing if it has a second name. */
static enum reason compare_content(struct pins *pins, int fd, const struct stat *st,
                                   const struct entry *entry)
{
    struct stamp stamp = stamp_of(st);
    struct digest content;

    if (stamp_equal(&stamp, &entry->stamp) &&
        (st->st_nlink == 1 || only_root_writes(st) || new_writers_move_stamp(fd)))
        return NO_REASON;
    if (rehash(&pins->known, fd, &content))
        return REASON_PIN_UNREADABLE;
    return digest_equal(&content, &entry->content) ? NO_REASON : REASON_PIN_CHANGED;
}

static enum reason examine(struct pins *pins, const struct manifest *manifest, int fd,
                           const struct stat *st, struct hashed_file *file)
{
    if (!manifest_find(manifest, file->path, &file->leaf))
        return REASON_PIN_ADDED;
    if (!manifest_prove(manifest, file->leaf, &file->proof))
        return REASON_PIN_DAMAGED;
    struct entry entry = manifest_entry(manifest, file->leaf);

    if (entry.kind == LEAF_UNREADABLE && access(fd_link(fd).path, R_OK) < 0)
        return REASON_PIN_UNREADABLE;
    if (!S_ISREG(st->st_mode) || entry.kind != file_kind(st))
        return REASON_PIN_CHANGED;
    file->root = manifest->root;
    file->leaves = manifest->count;
    file->executable = entry.kind == LEAF_EXECUTABLE;
    file->sha256 = entry.content;
    return compare_content(pins, fd, st, &entry);
}

static const struct manifest *newest_manifest(const struct pin *pin)
{
    const struct repin *repin = pin->repins;

    return repin ? &repin->manifest : &pin->manifest;
}

/* A program that an upgrade has replaced can still start itself again, as /proc/self/exe. */
static enum reason examine_deleted(struct pins *pins, const struct pin *pin, int fd,
                                   const struct stat *st, struct hashed_file *file)
{
    file->path.len -= strlen(DELETED_SUFFIX);
    if (!examine(pins, &pin->manifest, fd, st, file))
        return NO_REASON;
    for (const struct repin *repin = pin->repins; repin; repin = repin->earlier)
        if (!examine(pins, &repin->manifest, fd, st, file))
            return NO_REASON;
    return examine(pins, newest_manifest(pin), fd, st, file);
}

/* A package upgrade needs nothing from the user. Returns the new manifest, or NULL. */
static const struct manifest *repin_if_root_changed(const struct pins *pins, struct pin *pin,
                                                    const char *path, const struct stat *st,
                                                    enum reason reason)
{
    struct pin_job job = {pins->store, pin->directory, PIN_ROOT_CHANGES, false};
    AUTO_FREE char *parent = path_parent(path);
    struct repin made = {.earlier = pin->repins};

    if (pin->fixed || !st->st_nlink || !only_root_writes(st) ||
        !only_root_writes_directory(parent) || pin_update(&job, &made.manifest))
        return NULL;
    const struct manifest *known = newest_manifest(pin);

    /* Or a run could use up the monitor's mappings by asking for the same file again and again. */
    if (reason != REASON_PIN_DAMAGED && digest_equal(&known->root, &made.manifest.root)) {
        manifest_unmap(&made.manifest);
        return known;
    }
    struct repin *repin = xmemdup(&made, sizeof(made));

    while (!atomic_compare_exchange_weak(&pin->repins, &repin->earlier, repin))
        continue;
    return &repin->manifest;
}

enum reason pins_admit(struct pins *pins, int fd, const char *path, struct hashed_file *file)
{
    struct pin *pin = pin_holding(pins, path);
    const struct manifest *renewed;
    struct stat st;

    if (!pin || fstat(fd, &st) < 0)
        return REASON_PIN_MISSING;
    file->directory = pin->directory;
    file->path = span_str(path + strlen(pin->directory) + 1);
    enum reason reason = examine(pins, newest_manifest(pin), fd, &st, file);

    if (reason == REASON_PIN_ADDED && str_ends(path, DELETED_SUFFIX) && access(path, F_OK) < 0)
        reason = examine_deleted(pins, pin, fd, &st, file);
    else if (reason_remedy(reason) == REMEDY_REPIN &&
             (renewed = repin_if_root_changed(pins, pin, path, &st, reason)))
        reason = examine(pins, renewed, fd, &st, file);
    bool differs = reason == REASON_PIN_ADDED || reason == REASON_PIN_CHANGED;

    return pin->fixed && differs ? REASON_PIN_FIXED : reason;
}

char *pins_explain(const struct pins *pins, enum reason reason, const char *path)
{
    const struct pin *pin = reason_remedy(reason) == REMEDY_REPIN ? pin_holding(pins, path) : NULL;
    AUTO_FREE char *command = pin ? repin_command(pin->directory) : NULL;

    return xformat("%s%s%s", reason_text(reason), pin ? "; to accept it, " : "", command ?: "");
}
