/* Test files that others wrote. They are kept outside the project, and may be absent. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <jansson.h>

#include "audit/merkle.h"
#include "audit/ssh.h"

static const char *vectors;

static char *vector_path(const char *name)
{
    return path_join(vectors, name);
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

static void read_vector(const char *name, struct buf *out)
{
    AUTO_FREE char *path = vector_path(name);

    assert_int_equal(read_file(AT_FDCWD, path, MIB, out), 0);
}

static void check_outside_signature(const char *name, enum sshsig_result result, const char *type)
{
    AUTO_BUF struct buf armoured = {0}, signature = {0}, message = {0}, namespace = {0};
    struct span line, key;

    read_vector(name, &armoured);
    read_vector("sshsig/signed-data", &message);
    read_vector("sshsig/namespace", &namespace);
    buf_truncate(&namespace, strcspn(buf_str(&namespace), "\n"));
    struct span rest = buf_span(&armoured);

    assert_true(span_take_until(&rest, '\n', &line) && span_take_until(&rest, '-', &line));
    assert_true(buf_add_unbase64(&signature, line));
    assert_int_equal(
        sshsig_verify(buf_span(&signature), buf_str(&namespace), buf_span(&message), &key), result);
    assert_span_is(ssh_key_type(key), type);
}

TEST(outside_signatures)
{
    check_outside_signature("sshsig/ed25519.sig", SSHSIG_GOOD, "ssh-ed25519");
    check_outside_signature("sshsig/rsa.sig", SSHSIG_UNKNOWN_KEY_TYPE, "ssh-rsa");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(outside_roots),
                                       cmocka_unit_test(outside_inclusion_proofs),
                                       cmocka_unit_test(outside_signatures)};

    vectors = getenv("ENCLOS_VECTORS");
    if (!vectors || access(vectors, R_OK) < 0)
        return puts("1..1\nok 1 # SKIP the outside test vectors are absent") < 0;
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
