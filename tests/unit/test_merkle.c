#include "tests/unit/unit.h"

#include "audit/merkle.h"

static struct digest *random_tree(size_t leaves, struct digest *root)
{
    struct digest *nodes = xcalloc(merkle_node_count(leaves), sizeof(*nodes));

    for (size_t i = 0; i < leaves; i++)
        nodes[i] = DIGEST(SPAN_OF(i), SPAN_OF(leaves));
    *root = merkle_build(nodes, leaves);
    return nodes;
}

/* The definition in RFC 6962, section 2.1. */
static struct digest recursive_root(const struct digest *leaves, size_t count)
{
    size_t split = 1;

    if (count == 1)
        return leaves[0];
    while (2 * split < count)
        split *= 2;
    struct digest left = recursive_root(leaves, split),
                  right = recursive_root(leaves + split, count - split);

    return DIGEST(SPAN_LITERAL("\001"), SPAN_OF(left), SPAN_OF(right));
}

TEST(roots_follow_the_recursive_definition)
{
    for (size_t leaves = 1; leaves < 300; leaves++) {
        struct digest root;
        AUTO_FREE struct digest *nodes = random_tree(leaves, &root);
        struct digest expected = recursive_root(nodes, leaves);

        assert_true(digest_equal(&root, &expected));
    }
}

TEST(a_proof_holds_for_its_own_leaf_only)
{
    for (size_t leaves = 2; leaves < 70; leaves++) {
        struct digest root;
        AUTO_FREE struct digest *nodes = random_tree(leaves, &root);

        for (size_t index = 0; index < leaves; index++) {
            size_t other = (index + 1 + random_below(leaves - 1)) % leaves;
            struct merkle_proof proof;

            merkle_prove(nodes, leaves, index, &proof);
            struct span bytes = merkle_proof_bytes(&proof);

            assert_true(merkle_verify(&root, leaves, index, &nodes[index], bytes));
            assert_false(merkle_verify(&root, leaves, index, &nodes[other], bytes));
            assert_false(merkle_verify(&root, leaves, other, &nodes[index], bytes));
            assert_false(merkle_verify(&root, UINT64_MAX, index, &nodes[index], bytes));
            proof.siblings[random_below(proof.len)].bytes[random_below(DIGEST_SIZE)] ^= 1;
            assert_false(merkle_verify(&root, leaves, index, &nodes[index], bytes));
        }
    }
}

RUN_TESTS(cmocka_unit_test(roots_follow_the_recursive_definition),
          cmocka_unit_test(a_proof_holds_for_its_own_leaf_only))
