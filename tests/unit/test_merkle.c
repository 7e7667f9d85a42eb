#include "tests/unit/unit.h"

#include <ftw.h>
#include <jansson.h>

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

static struct digest leaf_from_hex(const char *hex)
{
    uint8_t data[64];
    size_t len;

    assert_int_equal(sodium_hex2bin(data, sizeof(data), hex, strlen(hex), NULL, &len, NULL), 0);
    return DIGEST(SPAN_LITERAL("\000"), span_at(data, len));
}

TEST(outside_roots)
{
    AUTO_FREE char *path = vector_path("merkle/roots.json");
    json_t *file = json_load_file(path, 0, NULL), *leaves = json_object_get(file, "leaves_hex");
    json_t *roots = json_object_get(file, "roots_by_size_hex");

    assert_true(json_array_size(roots) > 1);
    for (size_t count = 0; count < json_array_size(roots); count++) {
        AUTO_FREE struct digest *nodes = xcalloc(merkle_node_count(count), sizeof(*nodes));

        for (size_t i = 0; i < count; i++)
            nodes[i] = leaf_from_hex(json_string_value(json_array_get(leaves, i)));
        struct digest root = merkle_build(nodes, count);

        assert_string_equal(digest_hex(&root).text,
                            json_string_value(json_array_get(roots, count)));
    }
    json_decref(file);
}

static void add_decoded(struct buf *out, const json_t *text)
{
    if (json_string_length(text))
        assert_true(buf_add_unbase64(out, span_str(json_string_value(text))));
}

static uint64_t number(const json_t *vector, const char *key)
{
    double value = json_number_value(json_object_get(vector, key));

    return value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
}

static bool vector_verifies(const json_t *vector)
{
    AUTO_BUF struct buf root = {0}, leaf = {0}, proof = {0};
    const json_t *siblings = json_object_get(vector, "proof");
    struct digest root_hash, leaf_hash;

    add_decoded(&root, json_object_get(vector, "root"));
    add_decoded(&leaf, json_object_get(vector, "leafHash"));
    for (size_t i = 0; i < json_array_size(siblings); i++)
        add_decoded(&proof, json_array_get(siblings, i));
    /* A log stores the hashes joined, so it cannot even express one of another length. */
    return proof.len == json_array_size(siblings) * DIGEST_SIZE &&
           digest_parse(buf_span(&root), &root_hash) && digest_parse(buf_span(&leaf), &leaf_hash) &&
           merkle_verify(&root_hash, number(vector, "treeSize"), number(vector, "leafIdx"),
                         &leaf_hash, buf_span(&proof));
}

static size_t outcomes[2];

static int check_vector(const char *path, const struct stat *st, int type)
{
    (void)st;
    if (type != FTW_F)
        return 0;
    json_t *vector = json_load_file(path, JSON_DECODE_INT_AS_REAL, NULL);
    bool wanted = json_is_false(json_object_get(vector, "wantErr"));

    if (!vector || vector_verifies(vector) != wanted)
        fail_msg("%s", path);
    outcomes[wanted]++;
    json_decref(vector);
    return 0;
}

TEST(outside_inclusion_proofs)
{
    AUTO_FREE char *path = vector_path("merkle/inclusion");

    assert_int_equal(ftw(path, check_vector, 8), 0);
    assert_true(outcomes[true] > 0 && outcomes[false] > 0);
    print_message("# %zu accepted, %zu refused\n", outcomes[true], outcomes[false]);
}

RUN_TESTS(cmocka_unit_test(roots_follow_the_recursive_definition),
          cmocka_unit_test(a_proof_holds_for_its_own_leaf_only), cmocka_unit_test(outside_roots),
          cmocka_unit_test(outside_inclusion_proofs))
