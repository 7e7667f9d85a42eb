#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>

#include "common/cleanup.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "common/thread.h"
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

/* The entries are their own queue, so depth costs neither stack nor descriptors. */
struct scan {
    pthread_mutex_t lock;
    pthread_cond_t progress;
    struct listing *listing;
    size_t next, busy; /* the first entry that nobody has looked at; the threads in a directory */
    int top, error;
};

static int add_child(struct listing *children, const struct entry *parent, int dir,
                     const char *name)
{
    struct entry entry = {.path = child_path(children, parent->path, name),
                          .root_only = parent->root_only};
    int error = entry.path.len < PATH_MAX ? describe(&entry, dir, name) : -ENAMETOOLONG;

    if (!error)
        VEC_PUSH(&children->entries, entry);
    return error == -ENOENT ? 0 : error;
}

static int list_children(struct listing *children, int top, const struct entry *parent)
{
    const char *path = parent->path.len ? (const char *)parent->path.data : ".";
    AUTO_CLOSE int dir = open_resolving(top, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    AUTO_STRINGS strings names = {0};
    int error = dir < 0 ? dir : list_directory(dir, ".", &names);

    if (names.len > MAX_PIN_ENTRIES)
        return -E2BIG;
    FOR_EACH(name, &names)
        error = error ?: add_child(children, parent, dir, *name);
    return error;
}

static int adopt(struct listing *listing, const struct listing *children)
{
    if (children->entries.len > MAX_PIN_ENTRIES - listing->entries.len)
        return -E2BIG;
    FOR_EACH(child, &children->entries) {
        child->path = arena_span(&listing->names, child->path);
        VEC_PUSH(&listing->entries, *child);
    }
    return 0;
}

/* Is called with the lock, and lets it go meanwhile. The parent is a copy, as the array moves. */
static int visit(struct scan *scan, struct entry parent)
{
    struct listing children = {0};

    scan->busy++;
    pthread_mutex_unlock(&scan->lock);
    int error = list_children(&children, scan->top, &parent);

    pthread_mutex_lock(&scan->lock);
    scan->busy--;
    error = error ?: adopt(scan->listing, &children);
    listing_free(&children);
    pthread_cond_broadcast(&scan->progress);
    return error;
}

static void visit_entry(struct scan *scan, size_t index)
{
    struct listing *listing = scan->listing;
    int error = visit(scan, listing->entries.at[index]);

    if (error == -EACCES || error == -ENOENT) {
        listing->entries.at[index].kind = LEAF_UNREADABLE;
    } else if (error && !scan->error) {
        scan->error = error;
        listing->failed_at = (const char *)listing->entries.at[index].path.data;
    }
}

static void *visit_entries(void *context)
{
    struct scan *scan = context;

    pthread_mutex_lock(&scan->lock);
    while (!scan->error && (scan->next < scan->listing->entries.len || scan->busy)) {
        if (scan->next == scan->listing->entries.len)
            pthread_cond_wait(&scan->progress, &scan->lock);
        else if (scan->listing->entries.at[scan->next++].kind == LEAF_DIRECTORY)
            visit_entry(scan, scan->next - 1);
    }
    pthread_mutex_unlock(&scan->lock);
    return NULL;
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
    struct scan scan = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, listing, .top = top};

    *listing = (struct listing){.directory = directory, .failed_at = ""};
    pthread_mutex_lock(&scan.lock);
    scan.error = top < 0 ? top : visit(&scan, root);
    pthread_mutex_unlock(&scan.lock);
    run_on_all_cpus(visit_entries, &scan);
    if (!scan.error && listing->entries.len)
        qsort(listing->entries.at, listing->entries.len, sizeof(struct entry), compare_entries);
    return scan.error;
}

void listing_free(struct listing *listing)
{
    free(listing->entries.at);
    arena_free(&listing->names);
}
