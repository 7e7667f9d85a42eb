/*
 * A pin on disk: its entries, their stamps and the whole Merkle tree. It is mapped, not parsed, so
 * a launch costs the same for any size. The layout is the host's own; only roots and proofs travel.
 */
#pragma once

#include "common/buf.h"
#include "launcher/pin/listing.h"

/* All zero is a manifest without entries that is not loaded. */
struct manifest {
    struct span bytes;
    struct digest root;
    size_t count;
    const struct stored_entry *entries;
    const struct digest *nodes;
    struct span names;
};

void manifest_build(struct buf *out, const struct listing *listing);

/* Whether building one from the listing would give this manifest again. */
bool manifest_matches(const struct manifest *manifest, const struct listing *listing);

/* Checks the layout only. Fails if the bytes cannot be a manifest. They must be 8-byte aligned. */
MUST_CHECK bool manifest_view(struct manifest *manifest, struct span bytes);
/* Checks every byte. */
MUST_CHECK bool manifest_is_intact(const struct manifest *manifest);

/* Returns 0 or negative errno; -EBADMSG if the file is damaged. */
MUST_CHECK int manifest_map(struct manifest *manifest, const char *path);
void manifest_unmap(struct manifest *manifest);

struct entry manifest_entry(const struct manifest *manifest, size_t index);
MUST_CHECK bool manifest_find(const struct manifest *manifest, struct span path, size_t *index);
/* Fails if the proof does not lead to the root, which means that the manifest is damaged. */
MUST_CHECK bool manifest_prove(const struct manifest *manifest, size_t index,
                               struct merkle_proof *proof);
