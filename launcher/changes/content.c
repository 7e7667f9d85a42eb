#include "launcher/changes/content.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>

#include "audit/blob.h"
#include "common/cleanup.h"
#include "common/path.h"

#define BLOCK_SIZE (128 * KIB)
#define MARKER "\n<<<<<<<"
#define MARKER_SIZE (sizeof(MARKER) - 1)

/* The name goes at once, so that no copy of a secret outlasts the run, however that ends. */
static void open_store(struct content_store *store)
{
    AUTO_FREE char *path = path_join(store->directory, "kept-XXXXXX");
    struct statvfs space;

    store->fd = mkostemp(path, O_CLOEXEC);
    if (store->fd < 0 || unlink(path) < 0 || fstatvfs(store->fd, &space) < 0)
        return;
    store->limit = (uint64_t)space.f_bavail * space.f_frsize / 4;
    if (store->limit > MAX_KEPT_SIZE)
        store->limit = MAX_KEPT_SIZE;
}

/* Puts a block after what is kept. It stays only if keep() follows. */
static bool put_aside(struct content_store *store, struct span block, uint64_t offset)
{
    if (store->fd < 0)
        open_store(store);
    return store->size + offset + block.len <= store->limit &&
           pwrite(store->fd, block.data, block.len, (off_t)(store->size + offset)) ==
               (ssize_t)block.len;
}

static void keep(struct content_store *store, const struct git_id *id, uint64_t size)
{
    table_set(&store->numbers, span_str(id->hex), store->extents.len);
    VEC_PUSH(&store->extents, (struct extent){store->size, size});
    store->size += size;
}

struct reading {
    struct blob_hash hash;
    struct content content;
    /* The end of the block before comes first, since a marker can lie across two. */
    uint8_t window[MARKER_SIZE + BLOCK_SIZE];
};

static struct span read_block(struct reading *reading, int fd, uint64_t offset)
{
    if (offset)
        memcpy(reading->window, reading->window + BLOCK_SIZE, MARKER_SIZE);
    else
        memset(reading->window, '\n', MARKER_SIZE);
    ssize_t got = pread(fd, reading->window + MARKER_SIZE, BLOCK_SIZE, (off_t)offset);
    struct span block = span_at(reading->window + MARKER_SIZE, got > 0 ? (size_t)got : 0);

    blob_hash_add(&reading->hash, block);
    reading->content.has_carriage_return |= span_has(block, '\r');
    reading->content.has_conflict_marker |=
        span_contains(span_at(reading->window, MARKER_SIZE + block.len), SPAN_LITERAL(MARKER));
    return block;
}

struct content content_of_file(struct content_store *store, int fd, const struct stat *st,
                               const struct git_id *committed)
{
    static struct reading reading; /* too large to clear for each small file */
    struct content *content = &reading.content;
    uint64_t size = (uint64_t)st->st_size, offset = 0;
    bool is_aside = true;

    *content = (struct content){{.mode = st->st_mode & S_IXUSR ? GIT_EXECUTABLE : GIT_REGULAR},
                                .is_known = true};
    blob_hash_begin(&reading.hash, store->id_length, size);
    struct span block = read_block(&reading, fd, 0);

    while (block.len == BLOCK_SIZE && offset < size) {
        is_aside = is_aside && put_aside(store, block, offset);
        offset += BLOCK_SIZE;
        block = read_block(&reading, fd, offset);
    }
    if (offset + block.len != size)
        return UNKNOWN_CONTENT;
    content->version.id = blob_hash_end(&reading.hash);
    content->is_final = git_ids_equal(&content->version.id, committed);
    if (!content->is_final && !table_get(&store->numbers, span_str(content->version.id.hex)) &&
        is_aside && put_aside(store, block, offset))
        keep(store, &content->version.id, size);
    return *content;
}

struct content content_of_link(const struct content_store *store, const char *target)
{
    struct blob_hash hash;

    blob_hash_begin(&hash, store->id_length, strlen(target));
    blob_hash_add(&hash, span_str(target));
    return (struct content){
        {GIT_SYMLINK, blob_hash_end(&hash)}, .is_known = true, .is_final = true};
}

bool contents_equal(const struct content *a, const struct content *b)
{
    return a->is_known && b->is_known && versions_equal(&a->version, &b->version);
}

int content_copy(const struct content_store *store, const struct git_id *id, int to)
{
    const size_t *number = table_get(&store->numbers, span_str(id->hex));

    if (!number)
        return -ENOENT;
    struct extent extent = store->extents.at[*number];
    off_t offset = (off_t)extent.offset;

    return sendfile(to, store->fd, &offset, extent.size) == (ssize_t)extent.size ? 0 : -EIO;
}
