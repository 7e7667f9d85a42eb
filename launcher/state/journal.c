#include "launcher/state/journal.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "audit/digest.h"
#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "common/table.h"

#define KEPT_SECONDS ((time_t)24 * 60 * 60)
#define MAX_NAMED ((size_t)3)

int identify(int fd, const char *path, struct identity *identity)
{
    struct statx st = {0};
    int error = or_errno(
        statx(fd, path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &st));

    *identity = (struct identity){st.stx_ino, (uint64_t)st.stx_btime.tv_sec, st.stx_btime.tv_nsec};
    return error;
}

static struct digest record_of(struct identity identity, const char *path)
{
    return DIGEST(SPAN_OF(identity), span_str(path_name(path)));
}

int journal_add(int journal, struct identity identity, const char *path)
{
    struct digest record = record_of(identity, path);

    return write_all(journal, SPAN_OF(record));
}

static bool is_listed(const struct table *records, const char *path)
{
    struct identity identity;

    if (identify(AT_FDCWD, path, &identity))
        return false;
    struct digest record = record_of(identity, path);

    return table_get(records, SPAN_OF(record));
}

static bool remove_entry(const char *path)
{
    return unlink(path) == 0 || remove_tree(path) == 0;
}

/* A directory must be writable to be moved. */
static bool move_into(const char *directory, const char *path)
{
    AUTO_FREE char *target = path_join(directory, path_name(path));
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    return rename(path, target) == 0 ||
           (fd >= 0 && chmod(fd_link(fd).path, 0700) == 0 && rename(path, target) == 0);
}

/* On a full disk there is nowhere to keep them, and they must not stay in the next run's way. */
static bool set_aside(const strings *paths, const char *left, struct buf *message)
{
    AUTO_FREE char *place = path_join(left, "XXXXXX");
    bool has_place = !make_directories(left) && mkdtemp(place), is_clear = true;

    for (size_t i = 0; i < paths->len; i++) {
        is_clear &= has_place ? move_into(place, paths->at[i]) : remove_entry(paths->at[i]);
        if (i < MAX_NAMED)
            buf_format(message, "%s%s", i ? ", " : "", paths->at[i]);
    }
    if (paths->len > MAX_NAMED)
        buf_format(message, " and %zu more", paths->len - MAX_NAMED);
    if (has_place)
        buf_format(message, "; moved to %s, and kept for at least a day", place);
    else
        buf_add_str(message, "; deleted, as there was no room to keep it");
    return is_clear;
}

static bool clear_shared(const struct table *records, const char *shared, const char *left,
                         struct buf *message)
{
    AUTO_STRINGS strings paths = {0}, own = {0};
    bool is_clear = !list_with_suffix(shared, "", &paths);

    FOR_EACH(path, &paths) {
        if (!is_listed(records, *path))
            continue;
        if (left)
            VEC_PUSH(&own, xstrdup(*path));
        else
            is_clear &= remove_entry(*path);
    }
    return (!own.len || set_aside(&own, left, message)) && is_clear;
}

/* A spare that was used goes too: the next run must not get what this one left in it. */
static bool clear_slot(const struct table *records, const char *slot)
{
    AUTO_STRINGS strings paths = {0};
    bool is_clear = !list_with_suffix(slot, "", &paths);

    FOR_EACH(path, &paths)
        if (span_starts(span_str(path_name(*path)), SPAN_LITERAL(STAGED_PREFIX)) ||
            is_listed(records, *path))
            is_clear &= remove_entry(*path);
    return is_clear;
}

static void delete_old(const char *left)
{
    AUTO_STRINGS strings paths = {0};
    struct stat st;

    if (list_with_suffix(left, "", &paths))
        return;
    FOR_EACH(path, &paths)
        if (lstat(*path, &st) == 0 && st.st_mtime < time(NULL) - KEPT_SECONDS)
            remove_entry(*path);
}

void journal_clear(int journal, const char *shared, const char *slot, bool deletes,
                   struct buf *message)
{
    AUTO_FREE char *left = path_join(slot, "left");
    struct table records = {0};
    struct digest record;

    for (off_t at = 0; pread(journal, &record, sizeof(record), at) == sizeof(record);
         at += (off_t)sizeof(record))
        table_set(&records, SPAN_OF(record), 0);
    /* Only then, so that a launch need not look through all that is kept. */
    if (records.len)
        delete_old(left);
    if (records.len && clear_shared(&records, shared, deletes ? NULL : left, message) &&
        clear_slot(&records, slot))
        TEMP_FAILURE_RETRY(ftruncate(journal, 0));
    table_free(&records);
}
