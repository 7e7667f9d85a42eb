/*
 * Pairing neighbours level by level, and carrying an odd last node up as it is, gives the same tree
 * as the RFC's recursive split.
 */
#include "audit/merkle.h"

static const uint8_t leaf_tag = 0, node_tag = 1;

static uint64_t width_above(uint64_t width)
{
    return width / 2 + width % 2;
}

static struct digest join(struct span left, struct span right)
{
    return DIGEST(SPAN_OF(node_tag), left, right);
}

struct digest merkle_leaf(enum leaf_kind kind, const struct digest *content, struct span path)
{
    uint8_t kind_byte = (uint8_t)kind;

    return DIGEST(SPAN_OF(leaf_tag), SPAN_OF(kind_byte), SPAN_OF(*content), path);
}

size_t merkle_node_count(size_t leaves)
{
    size_t count = leaves;

    for (size_t width = leaves; width > 1; width = width_above(width))
        count += width_above(width);
    return count;
}

struct digest merkle_build(struct digest *nodes, size_t leaves)
{
    if (!leaves)
        return digest_parts(NULL, 0);
    for (size_t width = leaves; width > 1; nodes += width, width = width_above(width))
        for (size_t i = 0; i < width; i += 2)
            nodes[width + i / 2] =
                i + 1 < width ? join(SPAN_OF(nodes[i]), SPAN_OF(nodes[i + 1])) : nodes[i];
    return nodes[0];
}

void merkle_prove(const struct digest *nodes, size_t leaves, size_t index, struct merkle_proof *out)
{
    out->len = 0;
    for (size_t width = leaves; width > 1; nodes += width, width = width_above(width), index /= 2)
        if ((index ^ 1) < width)
            out->siblings[out->len++] = nodes[index ^ 1];
}

struct span merkle_proof_bytes(const struct merkle_proof *proof)
{
    return span_at(proof->siblings, proof->len * DIGEST_SIZE);
}

bool merkle_verify(const struct digest *root, uint64_t leaves, uint64_t index,
                   const struct digest *leaf, struct span proof)
{
    struct digest node = *leaf;
    struct span sibling;

    if (index >= leaves)
        return false;
    for (uint64_t width = leaves; width > 1; width = width_above(width), index /= 2) {
        if ((index ^ 1) >= width)
            continue;
        if (!span_take(&proof, DIGEST_SIZE, &sibling))
            return false;
        node = index % 2 ? join(sibling, SPAN_OF(node)) : join(SPAN_OF(node), sibling);
    }
    return proof.len == 0 && digest_equal(&node, root);
}
