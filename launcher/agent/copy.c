#include "launcher/agent/copy.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sodium.h>
#include <stdio.h>

#include "audit/summary/concern.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/file.h"
#include "common/path.h"
#include "launcher/agent/scrub.h"
#include "launcher/pin/stamp.h"
#include "launcher/state/space.h"

#define MAX_LIST_SIZE (MAX_COPIED_ENTRIES * (PATH_MAX + sizeof(struct stamps)))
#define BINARY_TEST_SIZE (8 * KIB)

/* In the list, they follow a name and its NUL. Both are zero for a directory. */
struct stamps {
    struct stamp original, copy;
};

/* A file or directory on its way. */
struct item {
    const struct source *source;
    const struct item *parent;
    const char *name;      /* from the top */
    const char *canonical; /* of the original */
    const char *tree;      /* the last directory on the way that the user has chosen */
    int from;              /* opens the original together with `from_name` */
    const char *from_name;
    int to; /* the directory that gets the copy */
    struct stat st;
    int depth;
};

int set_aside(int directory, const char *name)
{
    AUTO_FREE char *other = xformat("%.200s.replaced-%06x", name, randombytes_uniform(1 << 24));
    struct stat st;

    if (fstatat(directory, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
        return or_errno(unlinkat(directory, name, 0));
    return or_errno(renameat(directory, name, directory, other));
}

static int open_directory(int above, const char *name)
{
    int fd = make_below(above, name);
    struct stat st;

    if (fd == -ENOTDIR || fd == -ELOOP)
        fd = set_aside(above, name) ?: make_below(above, name);
    if (fd >= 0 && fstat(fd, &st) == 0 && (st.st_mode & S_IRWXU) != S_IRWXU)
        chmod(fd_link(fd).path, S_IRWXU); /* An earlier run may have locked it. */
    return fd;
}

int open_holder(int top, const char *name)
{
    int fd = or_errno(openat(top, ".", O_PATH | O_DIRECTORY | O_CLOEXEC));
    struct span rest = span_at(name, (size_t)(path_name(name) - name));

    for (struct span step; fd >= 0 && span_take_until(&rest, '/', &step);) {
        AUTO_FREE char *next = xmemdup(step.data, step.len);
        AUTO_CLOSE int above = fd;

        fd = open_directory(above, next);
    }
    return fd;
}

int read_own_file(int directory, const char *name, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return -errno;
    AUTO_CLOSE int file = S_ISREG(st.st_mode) ? reopen(fd, O_RDONLY | O_NONBLOCK) : -EINVAL;

    return file < 0 ? file : read_all(file, limit, out);
}

static bool has_content(int directory, const char *name, struct span content)
{
    AUTO_BUF struct buf found = {0};

    return !read_own_file(directory, name, content.len, &found) &&
           span_equal(buf_span(&found), content);
}

int put_content(int directory, const char *name, struct span content, mode_t mode)
{
    struct new_file file;
    struct stat st;
    bool exists = fstatat(directory, name, &st, AT_SYMLINK_NOFOLLOW) == 0;

    if (exists && (st.st_mode & S_IRWXU) == mode && has_content(directory, name, content))
        return 0;
    int error = exists && S_ISDIR(st.st_mode) ? set_aside(directory, name) : 0;

    error = error ?: new_file_open(&file, directory, mode);
    if (error)
        return error;
    error = write_all(file.fd, content);
    if (!error)
        return new_file_publish(&file, name, exists ? PUBLISH_REPLACE : PUBLISH_KEEP);
    new_file_discard(&file);
    return error;
}

static bool take_record(struct span *list, struct span *name, struct stamps *stamps)
{
    struct span bytes;

    if (!span_take_until(list, '\0', name) || !span_take(list, sizeof(*stamps), &bytes))
        return false;
    memcpy(stamps, bytes.data, sizeof(*stamps));
    return leads_down(*name);
}

static void add_record(struct copies *copies, const char *name, struct stamps stamps)
{
    buf_add(&copies->current, span_at(name, strlen(name) + 1));
    buf_add(&copies->current, SPAN_OF(stamps));
}

static bool find_record(const struct copies *copies, const char *name, struct stamps *stamps)
{
    const size_t *offset = table_get(&copies->offsets, span_str(name));

    if (offset)
        memcpy(stamps, copies->earlier.data + *offset, sizeof(*stamps));
    return offset;
}

void copies_begin(struct copies *copies, int lists, const char *list)
{
    struct stamps stamps;

    if (read_own_file(lists, list, MAX_LIST_SIZE, &copies->earlier))
        buf_truncate(&copies->earlier, 0);
    for (struct span rest = buf_span(&copies->earlier), name; take_record(&rest, &name, &stamps);)
        table_set(&copies->offsets, name, copies->earlier.len - rest.len - sizeof(stamps));
}

void copies_reserve(struct copies *copies, const char *name)
{
    table_set(&copies->seen, span_str(name), 0);
}

static bool is_dependency(const char *name)
{
    return span_starts(span_str(name), SPAN_LITERAL("node_modules/")) ||
           strstr(name, "/node_modules/") || strstr(name, "/site-packages/");
}

/* Packages are left as their makers published them. */
static int read_original(const struct item *item, struct buf *content)
{
    AUTO_BUF struct buf clean = {0};
    int error = read_own_file(item->from, item->from_name, MAX_COPIED_FILE_MIB * MIB, content);

    if (error || is_dependency(item->name) ||
        span_has(span_head(buf_span(content), BINARY_TEST_SIZE), '\0'))
        return error;
    scrub_text(buf_span(content), &clean);
    buf_truncate(content, 0);
    buf_add(content, buf_span(&clean));
    source_redirect(item->source, content);
    return 0;
}

static struct stamp stamp_at(int directory, const char *name)
{
    struct stat st;

    return fstatat(directory, name, &st, AT_SYMLINK_NOFOLLOW) < 0 ? (struct stamp){0}
                                                                  : stamp_of(&st);
}

static int renew_file(const struct item *item, bool is_known)
{
    const char *name = path_name(item->name);
    AUTO_BUF struct buf content = {0};
    int error = read_original(item, &content);

    if (!error && !is_known && !has_content(item->to, name, buf_span(&content)))
        error = set_aside(item->to, name);
    return error
               ?: put_content(item->to, name, buf_span(&content),
                              S_IRUSR | S_IWUSR | (item->st.st_mode & S_IXUSR));
}

static int copy_file(struct copies *copies, const struct item *item)
{
    struct stamps now = {stamp_of(&item->st), stamp_at(item->to, path_name(item->name))}, then;
    bool is_known = find_record(copies, item->name, &then);

    if (item->st.st_size > (off_t)(MAX_COPIED_FILE_MIB * MIB))
        return -EFBIG;
    copies->size += (uint64_t)item->st.st_size;
    if (copies->size > MAX_COPIED_MIB * MIB)
        return -E2BIG;
    if (!is_known || !stamp_equal(&now.original, &then.original) ||
        !stamp_equal(&now.copy, &then.copy)) {
        int error = renew_file(item, is_known);

        if (error)
            return error;
        now.copy = stamp_at(item->to, path_name(item->name));
    }
    add_record(copies, item->name, now);
    return 0;
}

static void warn_once(struct copies *copies, const struct item *item, int error)
{
    if (copies->has_failed)
        return;
    copies->has_failed = true;
    if (error == -E2BIG)
        note("warning: the run gets only a part of %s, which has over %d entries, %d MiB or %d "
             "levels; remove what you do not use",
             item->source->directory, MAX_COPIED_ENTRIES, MAX_COPIED_MIB, MAX_COPIED_DEPTH);
    else if (error == -EFBIG)
        note(
            "warning: the run does not get files over %d MiB, such as %s; move it elsewhere, and add --read",
            MAX_COPIED_FILE_MIB, item->canonical);
    else
        note("warning: cannot copy %s to %s/%s: %s%s", item->canonical, copies->path, item->name,
             strerror(-error), advice_on_space(error));
}

static bool copy_item(struct copies *copies, struct item *item);

/* The item has its names, and gets the rest. */
static bool copy_by_path(struct copies *copies, struct item item, const char *path)
{
    AUTO_FREE char *target = source_resolve(item.source, path, item.tree);
    AUTO_FREE char *parent = target ? path_parent(target) : NULL;
    AUTO_CLOSE int from = parent ? source_open(parent) : -1;

    if (from < 0)
        return false;
    item.from = from;
    item.from_name = path_name(target);
    item.canonical = target;
    if (!item.tree || !path_within(span_str(target), item.tree))
        item.tree = target;
    return fstatat(from, item.from_name, &item.st, AT_SYMLINK_NOFOLLOW) == 0 &&
           copy_item(copies, &item);
}

/* A repository's configuration may hold a token, and its history anything. */
static bool stays_behind(const char *name, const char *from_top)
{
    AUTO_FREE char *path = xformat("/%s", name);

    return strcmp(name, ".git") == 0 || (!is_dependency(from_top) && is_credential(path));
}

static bool copy_child(struct copies *copies, const struct item *parent, struct item child)
{
    AUTO_FREE char *name = path_join(parent->name, child.from_name);
    AUTO_FREE char *path = path_join(parent->canonical, child.from_name);

    child.name = name;
    child.canonical = path;
    if (stays_behind(child.from_name, name) ||
        hidden_entry(child.source->setup->rules.hidden, path) ||
        fstatat(child.from, child.from_name, &child.st, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    return S_ISLNK(child.st.st_mode) ? copy_by_path(copies, child, path)
                                     : copy_item(copies, &child);
}

static bool is_loop(const struct item *item)
{
    for (const struct item *above = item->parent; above; above = above->parent)
        if (path_within(span_str(above->canonical), item->canonical))
            return true;
    return false;
}

static int copy_directory(struct copies *copies, const struct item *item, bool *is_executable)
{
    AUTO_CLOSE int from = or_errno(
        openat(item->from, item->from_name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    AUTO_CLOSE int to = from < 0 ? from : open_directory(item->to, path_name(item->name));
    AUTO_STRINGS strings names = {0};
    int error = to < 0 ? to : list_directory(from, ".", &names);
    struct item child = {item->source, item,     .tree = item->tree,
                         .from = from, .to = to, .depth = item->depth + 1};

    if (error)
        return error;
    strings_sort(&names);
    FOR_EACH(name, &names) {
        child.from_name = *name;
        *is_executable |= copy_child(copies, item, child);
    }
    /* After its entries, which is the order in which they can be removed. */
    add_record(copies, item->name, (struct stamps){0});
    return 0;
}

static bool copy_item(struct copies *copies, struct item *item)
{
    bool is_file = S_ISREG(item->st.st_mode);
    bool is_executable = is_file && (item->st.st_mode & S_IXUSR);
    int error = -E2BIG;

    if (table_get(&copies->seen, span_str(item->name)) ||
        (!is_file && (!S_ISDIR(item->st.st_mode) || is_loop(item))))
        return false;
    if (++copies->entries <= MAX_COPIED_ENTRIES && item->depth <= MAX_COPIED_DEPTH)
        error = is_file ? copy_file(copies, item) : copy_directory(copies, item, &is_executable);
    if (error)
        warn_once(copies, item, error);
    else
        copies_reserve(copies, item->name);
    return !error && is_executable;
}

bool copies_add(struct copies *copies, const struct source *source, const char *name)
{
    AUTO_FREE char *path = path_join(source->directory, name);
    AUTO_CLOSE int to = open_holder(copies->top, name);
    struct item item = {source, .name = name, .canonical = path, .to = to};

    if (to < 0)
        warn_once(copies, &item, to);
    return to >= 0 && copy_by_path(copies, item, path);
}

/* A directory stays if a run has put something of its own in it. */
static void remove_copy(int top, const char *name, bool is_directory)
{
    AUTO_FREE char *above = path_parent(name);
    AUTO_CLOSE int parent = open_resolving(top, above, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);

    if (parent >= 0)
        unlinkat(parent, path_name(name), is_directory ? AT_REMOVEDIR : 0);
}

void copies_end(struct copies *copies, int lists, const char *list)
{
    struct stamps stamps;

    for (struct span rest = buf_span(&copies->earlier), name; take_record(&rest, &name, &stamps);)
        if (!table_get(&copies->seen, name))
            remove_copy(copies->top, (const char *)name.data, !stamps.original.inode);
    int error = span_equal(buf_span(&copies->earlier), buf_span(&copies->current))
                    ? 0
                    : publish_file(lists, list, buf_span(&copies->current), PUBLISH_REPLACE);

    if (error && !copies->has_failed)
        note("warning: cannot keep the list of the copies in %s: %s%s", copies->path,
             strerror(-error), advice_on_space(error));
    buf_free(&copies->earlier);
    buf_free(&copies->current);
    table_free(&copies->offsets);
    table_free(&copies->seen);
}
