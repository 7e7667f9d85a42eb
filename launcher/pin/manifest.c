#include "launcher/pin/manifest.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>

#include "common/cleanup.h"

#define MAGIC "ENCPIN1\n"

/* Then come the entries, the tree's nodes and the names. */
struct stored_head {
    char magic[sizeof(MAGIC) - 1];
    struct digest checksum; /* of all that follows */
    struct digest root;
    uint64_t count;
};

struct stored_entry {
    struct stamp stamp;
    struct digest content;
    uint64_t name_offset;
    uint32_t name_len, kind;
};

static struct digest checksum_of(struct span bytes)
{
    size_t start = offsetof(struct stored_head, root);

    return DIGEST(span_at(bytes.data + start, bytes.len - start));
}

static void add_entries(struct buf *out, const struct listing *listing)
{
    uint64_t name_offset = 0;

    FOR_EACH(entry, &listing->entries) {
        struct stored_entry stored = {entry->stamp, entry->content, name_offset,
                                      (uint32_t)entry->path.len, entry->kind};

        buf_add(out, SPAN_OF(stored));
        name_offset += entry->path.len;
    }
}

static struct digest add_tree(struct buf *out, const struct listing *listing)
{
    size_t count = listing->entries.len;
    struct digest *nodes = (struct digest *)buf_extend(out, merkle_node_count(count) * DIGEST_SIZE);
    struct digest *leaf = nodes;

    FOR_EACH(entry, &listing->entries)
        *leaf++ = merkle_leaf(entry->kind, &entry->content, entry->path);
    return merkle_build(nodes, count);
}

void manifest_build(struct buf *out, const struct listing *listing)
{
    struct stored_head head = {.magic = MAGIC, .count = listing->entries.len};

    buf_truncate(out, 0);
    buf_extend(out, sizeof(head));
    add_entries(out, listing);
    head.root = add_tree(out, listing);
    FOR_EACH(entry, &listing->entries)
        buf_add(out, entry->path);
    memcpy(out->data, &head, sizeof(head));
    head.checksum = checksum_of(buf_span(out));
    memcpy(out->data, &head, sizeof(head));
}

bool manifest_view(struct manifest *manifest, struct span bytes)
{
    struct span rest = bytes, head_bytes, entries, nodes;

    if (!span_starts(bytes, SPAN_LITERAL(MAGIC)) ||
        !span_take(&rest, sizeof(struct stored_head), &head_bytes))
        return false;
    const struct stored_head *head = (const void *)head_bytes.data;

    if (head->count > MAX_PIN_ENTRIES ||
        !span_take(&rest, head->count * sizeof(struct stored_entry), &entries) ||
        !span_take(&rest, merkle_node_count(head->count) * DIGEST_SIZE, &nodes))
        return false;
    struct manifest view = {
        bytes, head->root, head->count, (const void *)entries.data, (const void *)nodes.data, rest};
    const struct stored_entry *last = view.count ? &view.entries[view.count - 1] : NULL;
    struct digest top = last ? view.nodes[nodes.len / DIGEST_SIZE - 1] : merkle_build(NULL, 0);

    if (!digest_equal(&top, &view.root) ||
        rest.len != (last ? last->name_offset + last->name_len : 0))
        return false;
    *manifest = view;
    return true;
}

bool manifest_is_intact(const struct manifest *manifest)
{
    const struct stored_head *head = (const void *)manifest->bytes.data;
    struct digest checksum = checksum_of(manifest->bytes);

    return digest_equal(&checksum, &head->checksum);
}

int manifest_map(struct manifest *manifest, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat st;

    *manifest = (struct manifest){0};
    if (fd < 0 || fstat(fd, &st) < 0)
        return -errno;
    if (!st.st_size)
        return -EBADMSG;
    void *map = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_SHARED, fd, 0);

    if (map == MAP_FAILED)
        return -errno;
    if (manifest_view(manifest, span_at(map, (size_t)st.st_size)))
        return 0;
    munmap(map, (size_t)st.st_size);
    return -EBADMSG;
}

void manifest_unmap(struct manifest *manifest)
{
    if (manifest->bytes.data)
        munmap((void *)manifest->bytes.data, manifest->bytes.len);
    *manifest = (struct manifest){0};
}

struct entry manifest_entry(const struct manifest *manifest, size_t index)
{
    const struct stored_entry *stored = &manifest->entries[index];
    struct entry entry = {.stamp = stored->stamp, .content = stored->content, .kind = stored->kind};
    struct span names = manifest->names, before;

    /* A damaged name reads as empty, which no file has. */
    if (!span_take(&names, stored->name_offset, &before) ||
        !span_take(&names, stored->name_len, &entry.path))
        entry.path = SPAN_LITERAL("");
    return entry;
}

bool manifest_matches(const struct manifest *manifest, const struct listing *listing)
{
    if (!manifest->bytes.data || manifest->count != listing->entries.len)
        return false;
    for (size_t i = 0; i < manifest->count; i++) {
        struct entry old = manifest_entry(manifest, i);
        const struct entry *now = &listing->entries.at[i];

        if (old.kind != now->kind || !span_equal(old.path, now->path) ||
            !digest_equal(&old.content, &now->content) ||
            memcmp(&old.stamp, &now->stamp, sizeof(old.stamp)) != 0)
            return false;
    }
    return true;
}

bool manifest_find(const struct manifest *manifest, struct span path, size_t *index)
{
    for (size_t low = 0, high = manifest->count; low < high;) {
        *index = low + (high - low) / 2;
        int order = span_compare(path, manifest_entry(manifest, *index).path);

        if (order == 0)
            return true;
        if (order < 0)
            high = *index;
        else
            low = *index + 1;
    }
    return false;
}

bool manifest_prove(const struct manifest *manifest, size_t index, struct merkle_proof *proof)
{
    struct entry entry = manifest_entry(manifest, index);
    struct digest leaf = merkle_leaf(entry.kind, &entry.content, entry.path);

    merkle_prove(manifest->nodes, manifest->count, index, proof);
    return merkle_verify(&manifest->root, manifest->count, index, &leaf, merkle_proof_bytes(proof));
}
