/* Test files that others wrote. They are kept outside the project, and may be absent. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <jansson.h>

#include "audit/merkle.h"
#include "audit/sshkey.h"
#include "audit/sshsig.h"
#include "common/dir.h"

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

static void read_public_key(const char *name, struct buf *out)
{
    AUTO_FREE char *file = xformat("sshsig/%s.pub", name);
    AUTO_BUF struct buf text = {0};
    struct span type = {0}, base64 = {0};

    read_vector(file, &text);
    struct span rest = buf_span(&text);

    assert_true(span_take_until(&rest, ' ', &type) && span_take_until(&rest, ' ', &base64));
    assert_true(sshkey_from_words(out, type, base64));
}

static void check_every_bit(struct buf *signature, const char *namespace, struct span message)
{
    struct span key;

    for (size_t bit = 0; bit < 8 * signature->len; bit++) {
        signature->data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_int_not_equal(sshsig_verify(buf_span(signature), namespace, message, &key),
                             SSHSIG_GOOD);
        signature->data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
}

static void check_outside_signature(const char *name)
{
    AUTO_BUF struct buf armoured = {0}, signature = {0}, message = {0}, purpose = {0}, owner = {0};
    AUTO_FREE char *file = xformat("sshsig/%s.sig", name);
    bool is_known = !strstr(name, "mldsa");
    struct span key;

    read_vector(file, &armoured);
    read_vector("sshsig/signed-data", &message);
    read_vector("sshsig/namespace", &purpose);
    buf_truncate(&purpose, strcspn(buf_str(&purpose), "\n"));
    read_public_key(name, &owner);
    assert_true(sshsig_import(&signature, buf_span(&armoured)));
    assert_int_equal(
        sshsig_verify(buf_span(&signature), buf_str(&purpose), buf_span(&message), &key),
        is_known ? SSHSIG_GOOD : SSHSIG_UNSUPPORTED_KEY);
    assert_true(span_equal(key, buf_span(&owner)));
    AUTO_FREE char *flaw = sshkey_flaw(key);

    assert_true(is_known ? !flaw : flaw && strstr(flaw, "'ssh-mldsa44-ed25519@openssh.com'"));
    assert_int_not_equal(
        sshsig_verify(buf_span(&signature), buf_str(&purpose), SPAN_LITERAL("other"), &key),
        SSHSIG_GOOD);
    if (is_known)
        check_every_bit(&signature, buf_str(&purpose), buf_span(&message));
}

TEST(outside_signatures)
{
    AUTO_FREE char *directory = vector_path("sshsig");
    AUTO_STRINGS strings paths = {0};

    assert_int_equal(list_with_suffix(directory, ".sig", &paths), 0);
    assert_true(paths.len >= 7);
    FOR_EACH(path, &paths) {
        *strrchr(*path, '.') = '\0';
        check_outside_signature(path_name(*path));
    }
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
