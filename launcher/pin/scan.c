#include <fcntl.h>
#include <linux/openat2.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/pin/listing.h"

static int describe_link(struct entry *entry, int dir, const char *name)
{
    char target[PATH_MAX];
    ssize_t len = readlinkat(dir, name, target, sizeof(target));

    if (len < 0)
        return -errno;
    entry->kind = LEAF_SYMLINK;
    entry->content = DIGEST(span_at(target, (size_t)len));
    return 0;
}

static int describe(struct entry *entry, int dir, const char *name)
{
    struct stat st;

    if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return -errno;
    entry->root_only &= only_root_writes(&st);
    if (S_ISLNK(st.st_mode))
        return describe_link(entry, dir, name);
    entry->kind = S_ISDIR(st.st_mode) ? LEAF_DIRECTORY : LEAF_OTHER;
    if (S_ISREG(st.st_mode)) {
        entry->kind = file_kind(&st);
        entry->stamp = stamp_of(&st);
        entry->unhashed = true;
    }
    return 0;
}

static struct span child_path(struct listing *listing, struct span parent, const char *name)
{
    size_t start = parent.len ? parent.len + 1 : 0, len = start + strlen(name);
    char *path = arena_alloc(&listing->names, len + 1);

    memcpy(path, parent.data, parent.len);
    path[parent.len] = '/';
    memcpy(path + start, name, len - start + 1);
    return span_at(path, len);
}

static int add_child(struct listing *listing, const struct entry *parent, int dir, const char *name)
{
    struct entry entry = {.path = child_path(listing, parent->path, name),
                          .root_only = parent->root_only};
    int error = entry.path.len < PATH_MAX ? describe(&entry, dir, name) : -ENAMETOOLONG;

    if (!error && listing->entries.len == MAX_PIN_ENTRIES)
        error = -E2BIG;
    if (!error)
        VEC_PUSH(&listing->entries, entry);
    return error == -ENOENT ? 0 : error;
}

/* The parent is a copy, because adding its children moves the array. */
static int add_children(struct listing *listing, int top, struct entry parent)
{
    const char *path = parent.path.len ? (const char *)parent.path.data : ".";
    AUTO_CLOSE int dir = open_resolving(top, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    strings names = {0};
    int error = dir < 0 ? dir : list_directory(dir, ".", &names);

    for (size_t i = 0; !error && i < names.len; i++)
        error = add_child(listing, &parent, dir, names.at[i]);
    strings_free(&names);
    listing->failed_at = error ? (const char *)parent.path.data : "";
    return error;
}

static int compare_entries(const void *a, const void *b)
{
    return span_compare(((const struct entry *)a)->path, ((const struct entry *)b)->path);
}

int listing_scan(struct listing *listing, const char *directory)
{
    struct entry root = {.path = SPAN_LITERAL(""),
                         .root_only = only_root_writes_directory(directory)};
    AUTO_CLOSE int top = or_errno(open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC));

    *listing = (struct listing){.directory = directory, .failed_at = ""};
    int error = top < 0 ? top : add_children(listing, top, root);

    /* The entries are their own queue, so depth costs neither stack nor descriptors. */
    for (size_t i = 0; !error && i < listing->entries.len; i++) {
        if (listing->entries.at[i].kind != LEAF_DIRECTORY)
            continue;
        error = add_children(listing, top, listing->entries.at[i]);
        if (error == -EACCES || error == -ENOENT) {
            listing->entries.at[i].kind = LEAF_UNREADABLE;
            error = 0;
        }
    }
    if (!error && listing->entries.len)
        qsort(listing->entries.at, listing->entries.len, sizeof(struct entry), compare_entries);
    return error;
}

void listing_free(struct listing *listing)
{
    free(listing->entries.at);
    arena_free(&listing->names);
}
