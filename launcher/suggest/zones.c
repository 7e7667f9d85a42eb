#include "launcher/suggest/zones.h"

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/links.h"
#include "common/path.h"

#define ALL_INSIDE (((size_t)1 << ZONE_COUNT) - 1)

/* Landlock goes by inodes, and bind mounts and hard links give one several names. */
struct inode_key {
    uint64_t no_path, device, number;
};

static bool inode_at(const char *path, struct inode_key *key)
{
    struct stat st;

    if (lstat(path, &st) < 0)
        return false;
    *key = (struct inode_key){0, st.st_dev, st.st_ino};
    return true;
}

static size_t bits_of(const struct zones *zones, struct span key)
{
    const size_t *bits = table_get(&zones->marks, key);

    return bits ? *bits : 0;
}

static void mark_one(struct zones *zones, const char *path, size_t bits)
{
    struct inode_key inode;

    table_set(&zones->marks, span_str(path), bits | bits_of(zones, span_str(path)));
    if (inode_at(path, &inode))
        table_set(&zones->marks, SPAN_OF(inode), bits | bits_of(zones, SPAN_OF(inode)));
}

static size_t marks_on(const struct zones *zones, const char *path)
{
    struct inode_key inode;

    return bits_of(zones, span_str(path)) |
           (inode_at(path, &inode) ? bits_of(zones, SPAN_OF(inode)) : 0);
}

size_t path_depth(const char *path)
{
    size_t depth = 0;

    for (const char *c = path; *c; c++)
        depth += *c == '/' && c[1];
    return depth;
}

struct marking {
    struct zones *zones;
    size_t inside;
};

static void mark_canonical(void *context, const char *canonical)
{
    const struct marking *marking = context;
    AUTO_FREE char *path = xstrdup(canonical);
    size_t around = marking->inside << ZONE_COUNT, depth = path_depth(path);

    mark_one(marking->zones, path, marking->inside | around);
    while (path_climb(path) && !(bits_of(marking->zones, span_str(path)) & around))
        if (--depth <= MAX_DEPTH)
            mark_one(marking->zones, path, around);
}

void zones_mark(struct zones *zones, enum zone zone, const char *path)
{
    struct marking marking = {zones, (size_t)1 << zone};
    AUTO_FREE char *end = path[0] == '/' ? follow_links(path, mark_canonical, &marking) : NULL;

    if (end)
        mark_canonical(&marking, end);
}

size_t zones_at(const struct zones *zones, const char *path)
{
    AUTO_FREE char *ancestor = xstrdup(path);
    size_t bits = marks_on(zones, path);

    while (path_climb(ancestor))
        bits |= marks_on(zones, ancestor) & ALL_INSIDE;
    return bits;
}
