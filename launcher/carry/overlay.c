#include "launcher/carry/overlay.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"

#define SOURCE_FILE ".enclos-source" /* names the cache that the links lead to */
#define MAX_DEPTH 64

/* One name in the overlay. */
struct entry {
    const struct overlay *overlay;
    int parent;
    const char *relative;
};

static int open_directory(int parent, const char *name)
{
    return or_errno(openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

static int open_root(const struct overlay *overlay, const char *home)
{
    AUTO_CLOSE int top = open_directory(AT_FDCWD, home);
    int root = open_resolving(top, overlay->name, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);

    return root == -ENOENT && overlay->source ? make_below(top, overlay->name) : root;
}

/* The wall: the run can make a link that looks like ours, to anything beside the shared parts. */
static int open_shared(const struct overlay *overlay, const char *relative)
{
    AUTO_FREE char *path = path_join(overlay->source, relative);

    FOR_EACH(part, &overlay->parts)
        if (path_within(span_str(relative), *part))
            return open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
    return -EACCES;
}

static bool links_to(int parent, const char *source, const char *relative)
{
    AUTO_FREE char *expected = path_join(source, relative);
    char target[PATH_MAX];
    ssize_t len = readlinkat(parent, path_name(relative), target, sizeof(target));

    return len > 0 && span_is(span_at(target, (size_t)len), expected);
}

static int make_link(struct entry entry, const char *name)
{
    AUTO_FREE char *target = path_join(entry.overlay->source, entry.relative);

    return or_errno(symlinkat(target, entry.parent, name));
}

static char *temporary_name(void)
{
    return xformat(NEW_FILE_PREFIX "%08x", randombytes_random());
}

static void copy_file(struct entry entry, int shared, const struct stat *st)
{
    AUTO_FREE char *path = path_join(entry.overlay->source, entry.relative);
    AUTO_CLOSE int from = reopen(shared, O_RDONLY);
    struct new_file file;

    if (from < 0 || hidden_file(entry.overlay->hidden, path, shared, st) ||
        new_file_open(&file, entry.parent, st->st_mode & ACCESSPERMS))
        return;
    if (copy_all(from, file.fd) || futimens(file.fd, (struct timespec[]){st->st_atim, st->st_mtim}))
        new_file_discard(&file);
    else if (new_file_publish(&file, path_name(entry.relative), PUBLISH_REPLACE))
        return;
}

static uint64_t modified(const struct stat *st)
{
    return micros_of(st->st_mtim.tv_sec, st->st_mtim.tv_nsec);
}

/* The later of two files wins. Empty ones are locks, which another run may hold. */
static bool is_outdated(const struct stat *own, const struct stat *shared)
{
    return S_ISREG(own->st_mode) && S_ISREG(shared->st_mode) && shared->st_size &&
           modified(shared) > modified(own);
}

static void link_again(struct entry entry)
{
    AUTO_FREE char *temporary = temporary_name();

    if (!make_link(entry, temporary) &&
        renameat(entry.parent, temporary, entry.parent, path_name(entry.relative)) < 0)
        unlinkat(entry.parent, temporary, 0);
}

bool overlay_copies_whole(const struct overlay *overlay, const char *relative)
{
    return overlay->whole && fnmatch(overlay->whole, relative, 0) == 0;
}

static void copy_children(const struct overlay *overlay, int own, int shared, const char *relative)
{
    AUTO_STRINGS strings names = {0};

    if (own < 0 || list_directory(shared, ".", &names))
        return;
    FOR_EACH(name, &names) {
        AUTO_FREE char *below = path_join(relative, *name);
        AUTO_CLOSE int child = open_shared(overlay, below);
        struct stat st = {0};
        AUTO_CLOSE int directory = child >= 0 && fstat(child, &st) == 0 && S_ISDIR(st.st_mode)
                                       ? make_below(own, *name)
                                       : -1;

        if (S_ISDIR(st.st_mode))
            copy_children(overlay, directory, child, below);
        else if (S_ISREG(st.st_mode))
            copy_file((struct entry){overlay, own, below}, child, &st);
        else
            make_link((struct entry){overlay, own, below}, *name);
    }
}

static void merge_entry(struct entry entry);

static void merge_directory(const struct overlay *overlay, int own, int shared,
                            const char *relative)
{
    AUTO_STRINGS strings names = {0};

    if (own < 0 || list_directory(shared, ".", &names) || names.len > overlay->most_links)
        return;
    FOR_EACH(name, &names) {
        AUTO_FREE char *below = path_join(relative, *name);

        merge_entry((struct entry){overlay, own, below});
    }
}

static void merge_entry(struct entry entry)
{
    const char *name = path_name(entry.relative);
    struct stat own, st;

    if (fstatat(entry.parent, name, &own, AT_SYMLINK_NOFOLLOW) < 0) {
        make_link(entry, name);
        return;
    }
    if (S_ISLNK(own.st_mode) || overlay_copies_whole(entry.overlay, entry.relative))
        return;
    AUTO_CLOSE int shared = open_shared(entry.overlay, entry.relative);

    if (shared < 0 || fstat(shared, &st) < 0)
        return;
    AUTO_CLOSE int directory = S_ISDIR(own.st_mode) ? open_directory(entry.parent, name) : -1;

    if (is_outdated(&own, &st))
        link_again(entry);
    else
        merge_directory(entry.overlay, directory, shared, entry.relative);
}

static uint64_t modified_at(int directory, const char *name)
{
    struct stat st;

    return fstatat(directory, name, &st, AT_SYMLINK_NOFOLLOW) == 0 ? modified(&st) : 0;
}

static bool is_locked(int directory, const char *name)
{
    AUTO_CLOSE int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};

    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/*
 * SQLite follows a link before it opens a database, so a part that is a file is always copied. The
 * latest changes may still be in its journal, which fits no other copy.
 */
static void merge_file_part(struct entry entry, int shared, const struct stat *st)
{
    const char *name = path_name(entry.relative);
    AUTO_FREE char *journal = xformat("%s-wal", entry.relative), *memory = xformat("%s-shm", name);
    AUTO_FREE char *path = path_join(entry.overlay->source, journal);
    AUTO_CLOSE int shared_journal = open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
    struct stat of_journal = {0};
    bool has_journal = fstat(shared_journal, &of_journal) == 0 && S_ISREG(of_journal.st_mode);
    uint64_t own =
        MAX(modified_at(entry.parent, name), modified_at(entry.parent, path_name(journal)));

    if (own >= MAX(modified(st), modified(&of_journal)) || is_locked(entry.parent, name))
        return;
    unlinkat(entry.parent, memory, 0);
    unlinkat(entry.parent, path_name(journal), 0);
    copy_file(entry, shared, st);
    if (has_journal)
        copy_file((struct entry){entry.overlay, entry.parent, journal}, shared_journal,
                  &of_journal);
}

static void merge_part(const struct overlay *overlay, int root, const char *part, bool with_files)
{
    AUTO_FREE char *above = path_parent(part);
    AUTO_CLOSE int shared = open_shared(overlay, part);
    struct stat st;

    if (shared < 0 || fstat(shared, &st) < 0)
        return;
    AUTO_CLOSE int own = make_below(root, S_ISDIR(st.st_mode) ? part : above);

    if (S_ISDIR(st.st_mode))
        merge_directory(overlay, own, shared, part);
    else if (S_ISREG(st.st_mode) && with_files && own >= 0)
        merge_file_part((struct entry){overlay, own, part}, shared, &st);
}

static void remove_links(int directory, const char *source, const char *relative, int depth)
{
    AUTO_STRINGS strings names = {0};

    if (directory < 0 || depth > MAX_DEPTH || list_directory(directory, ".", &names))
        return;
    FOR_EACH(name, &names) {
        AUTO_FREE char *below = relative ? path_join(relative, *name) : xstrdup(*name);
        AUTO_CLOSE int child = open_directory(directory, *name);

        if (child >= 0)
            remove_links(child, source, below, depth + 1);
        else if (links_to(directory, source, below))
            unlinkat(directory, *name, 0);
    }
}

/* Runs with different policies share the home. Returns whether the source has changed. */
static bool switch_source(const struct overlay *overlay, int root)
{
    AUTO_CLOSE int fd = openat(root, SOURCE_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_BUF struct buf earlier = {0};

    if (fd >= 0 && read_all(fd, PATH_MAX, &earlier))
        buf_truncate(&earlier, 0);
    if (span_is(buf_span(&earlier), overlay->source ?: ""))
        return false;
    if (earlier.len)
        remove_links(root, buf_str(&earlier), NULL, 0);
    if (!overlay->source ||
        publish_file(root, SOURCE_FILE, span_str(overlay->source), PUBLISH_REPLACE))
        unlinkat(root, SOURCE_FILE, 0);
    return true;
}

void overlay_prepare(const struct overlay *overlay, const char *home)
{
    AUTO_CLOSE int root = overlay->source ? open_root(overlay, home) : -1;

    if (root < 0)
        return;
    bool is_new = switch_source(overlay, root);

    FOR_EACH(part, &overlay->parts)
        if (is_new || faccessat(root, *part, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
            merge_part(overlay, root, *part, false);
}

void overlay_refresh(const struct overlay *overlay, const char *home)
{
    AUTO_CLOSE int root = open_root(overlay, home);

    if (root < 0)
        return;
    switch_source(overlay, root);
    FOR_EACH(part, &overlay->parts)
        merge_part(overlay, root, *part, true);
}

/* The directory is filled first, so that other processes never miss an entry. */
static void unfold(struct entry entry, int shared)
{
    AUTO_FREE char *temporary = temporary_name();
    AUTO_CLOSE int own = make_below(entry.parent, temporary);
    const char *name = path_name(entry.relative);

    if (overlay_copies_whole(entry.overlay, entry.relative))
        copy_children(entry.overlay, own, shared, entry.relative);
    else
        merge_directory(entry.overlay, own, shared, entry.relative);
    if (renameat2(entry.parent, temporary, entry.parent, name, RENAME_EXCHANGE) < 0) {
        /* NFS cannot exchange names. */
        unlinkat(entry.parent, name, 0);
        renameat(entry.parent, temporary, entry.parent, name);
    } else if (unlinkat(entry.parent, temporary, 0) < 0) {
        /* EISDIR: another run replaced the link first, and may have written there. */
        renameat2(entry.parent, temporary, entry.parent, name, RENAME_EXCHANGE);
    }
}

static void unshare_entry(struct entry entry, bool with_content)
{
    if (!links_to(entry.parent, entry.overlay->source, entry.relative))
        return;
    AUTO_CLOSE int shared = open_shared(entry.overlay, entry.relative);
    struct stat st;

    if (shared == -ENOENT)
        unlinkat(entry.parent, path_name(entry.relative), 0); /* The user has pruned it. */
    if (shared < 0 || !with_content || fstat(shared, &st) < 0)
        return;
    if (S_ISDIR(st.st_mode))
        unfold(entry, shared);
    else if (S_ISREG(st.st_mode))
        copy_file(entry, shared, &st);
}

void overlay_unshare(const struct overlay *overlay, const char *home, const char *relative,
                     bool with_last)
{
    AUTO_CLOSE int directory = overlay->source ? open_root(overlay, home) : -1;
    AUTO_BUF struct buf path = {0};

    for (struct span rest = span_str(relative), name;
         directory >= 0 && span_take_until(&rest, '/', &name) && !span_is(name, "..");) {
        if (!name.len || span_is(name, "."))
            continue;
        AUTO_CLOSE int parent = directory;

        buf_add_str(&path, path.len ? "/" : "");
        buf_add(&path, name);
        unshare_entry((struct entry){overlay, parent, buf_str(&path)}, rest.len || with_last);
        directory = open_directory(parent, path_name(buf_str(&path)));
    }
}
