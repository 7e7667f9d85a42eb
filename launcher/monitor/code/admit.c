#include "launcher/monitor/code/admit.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/monitor/files/hidden_objects.h"
#include "launcher/policy/decide.h"

bool is_build_place(const struct monitor *monitor, const char *path)
{
    uint64_t rights = rights_at(monitor->rules, span_str(path));

    return (rights & FS_EXECUTE) && (rights & FS_WRITE_FILE);
}

static enum reason place_refusal(const struct monitor *monitor, const char *path)
{
    if (name_is_anonymous(path))
        return REASON_CODE_IN_MEMORY;
    enum reason reason = refusal(monitor->rules, FS_EXECUTE, span_str(path));

    return reason || rules_are_current(monitor->rules, path) ? reason : REASON_RULE_REPLACED;
}

static enum reason hashing_refusal(const struct object *object)
{
    if (!S_ISREG(object->st.st_mode) || !object_is_readable(object))
        return REASON_CODE_UNREADABLE;
    if ((uint64_t)object->st.st_size > MAX_HASHED_GIB * KIB * MIB)
        return REASON_CODE_TOO_LARGE;
    return NO_REASON;
}

static enum reason hash_unpinned(struct monitor *monitor, const struct object *object,
                                 struct hashed_file *file)
{
    enum reason reason = hashing_refusal(object);

    file->directory = NULL;
    file->path = span_str(object->path);
    if (!reason && rehash(&monitor->pins->known, object->fd, &file->sha256))
        return REASON_CODE_UNSTABLE;
    return reason;
}

static bool is_own_program(const struct monitor *monitor, const struct object *object)
{
    const struct own_program *own = &monitor->rules->own_program;
    struct stat st;

    return own->path && strcmp(object->path, own->path) == 0 && fstat(own->fd, &st) == 0 &&
           st.st_dev == object->st.st_dev && st.st_ino == object->st.st_ino;
}

/* It is a pin of one file. The kernel lets nobody write that while the monitor runs it. */
static enum reason admit_own_program(struct monitor *monitor, const struct object *object,
                                     struct hashed_file *file)
{
    *file =
        (struct hashed_file){monitor->rules->own_program.directory,
                             span_str(path_name(object->path)), .leaves = 1, .executable = true};
    if (rehash(&monitor->pins->known, object->fd, &file->sha256))
        return REASON_CODE_UNSTABLE;
    file->root = merkle_leaf(LEAF_EXECUTABLE, &file->sha256, file->path);
    return NO_REASON;
}

enum reason foresee_code(struct monitor *monitor, const struct object *object,
                         struct hashed_file *file)
{
    if (is_own_program(monitor, object))
        return admit_own_program(monitor, object, file);
    enum reason reason =
        is_hidden(monitor, object) ? REASON_HIDDEN : place_refusal(monitor, object->path);

    if (reason || is_build_place(monitor, object->path))
        return reason ?: hashing_refusal(object);
    return pins_admit(monitor->pins, object->fd, object->path, file);
}

enum reason admit_code(struct monitor *monitor, const struct object *object,
                       struct hashed_file *file)
{
    if (is_build_place(monitor, object->path) && !is_hidden(monitor, object))
        return hash_unpinned(monitor, object, file);
    return foresee_code(monitor, object, file);
}

enum reason admit_mapping(struct monitor *monitor, const struct mapping *mapping,
                          struct object *object, struct hashed_file *file)
{
    enum reason reason = place_refusal(monitor, mapping->path);
    int fd = reason ? -1 : open_resolving(AT_FDCWD, mapping->path, O_PATH, RESOLVE_NO_SYMLINKS);

    if (fd >= 0 && !object_adopt(object, fd) &&
        mapping_is_of(mapping, object, is_build_place(monitor, mapping->path)))
        return admit_code(monitor, object, file);
    snprintf(object->path, sizeof(object->path), "%s", mapping->path);
    return reason ?: REASON_MAPPING_RENAMED;
}

/* The hash of a file that the run cannot read would tell the log's readers about it. */
bool can_be_script(const struct monitor *monitor, const struct object *object)
{
    if (!S_ISREG(object->st.st_mode) || object->path[0] != '/' || is_in_proc(object->fd) ||
        !object_is_readable(object) || is_hidden(monitor, object))
        return false;
    return name_is_anonymous(object->path) ||
           !refusal(monitor->rules, FS_READ_FILE, span_str(object->path));
}

enum reason admit_script(struct monitor *monitor, const struct object *object,
                         struct hashed_file *file)
{
    return pins_admit(monitor->pins, object->fd, object->path, file)
               ? hash_unpinned(monitor, object, file)
               : NO_REASON;
}
