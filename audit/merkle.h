/* RFC 6962 Merkle trees. A tree is stored as one array: the leaves, then each level above. */
#pragma once

#include "audit/digest.h"

#define MERKLE_MAX_DEPTH 64

struct merkle_proof {
    struct digest siblings[MERKLE_MAX_DEPTH];
    size_t len;
};

/* What an entry of a pinned directory is. The values are part of the log format. */
enum leaf_kind {
    LEAF_FILE = 'f',
    LEAF_EXECUTABLE = 'x',
    LEAF_SYMLINK = 'l',
    LEAF_DIRECTORY = 'd',
    LEAF_UNREADABLE = 'u',
    LEAF_OTHER = 'o',
};

/* content is the hash of a file or of a link's target, and all zero for other kinds. */
struct digest merkle_leaf(enum leaf_kind kind, const struct digest *content, struct span path);

size_t merkle_node_count(size_t leaves);
/* Fills in the levels above the leaf hashes, and returns the root. */
struct digest merkle_build(struct digest *nodes, size_t leaves);
void merkle_prove(const struct digest *nodes, size_t leaves, size_t index,
                  struct merkle_proof *out);
struct span merkle_proof_bytes(const struct merkle_proof *proof);

MUST_CHECK bool merkle_verify(const struct digest *root, uint64_t leaves, uint64_t index,
                              const struct digest *leaf, struct span proof);
