#include "tests/unit/unit.h"

#include "audit/sshkey.h"
#include "audit/sshsig.h"
#include "launcher/keys/keyfile.h"

TEST(a_signature_binds_message_purpose_and_every_bit)
{
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES], secret_key[crypto_sign_SECRETKEYBYTES];
    AUTO_BUF struct buf signature = {0};
    struct span key, message = SPAN_LITERAL("message");

    crypto_sign_keypair(public_key, secret_key);
    sshsig_sign(&signature, secret_key, "purpose", message);
    assert_int_equal(sshsig_verify(buf_span(&signature), "purpose", message, &key), SSHSIG_GOOD);
    assert_memory_equal(key.data + key.len - sizeof(public_key), public_key, sizeof(public_key));
    assert_int_equal(sshsig_verify(buf_span(&signature), "git", message, &key), SSHSIG_BAD);
    assert_int_equal(sshsig_verify(buf_span(&signature), "purpose", SPAN_LITERAL("other"), &key),
                     SSHSIG_BAD);
    for (size_t bit = 0; bit < 8 * signature.len; bit++) {
        signature.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_int_not_equal(sshsig_verify(buf_span(&signature), "purpose", message, &key),
                             SSHSIG_GOOD);
        signature.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    buf_add_byte(&signature, 0);
    assert_int_equal(sshsig_verify(buf_span(&signature), "purpose", message, &key), SSHSIG_BAD);
}

/* Its modulus is a power of two, which is all that parsing can know of. */
static void add_rsa_key(struct buf *out, struct span exponent, size_t bits)
{
    AUTO_FREE uint8_t *modulus = xcalloc(bits / 8 + 1, 1);

    modulus[bits % 8 == 0] = (uint8_t)(1 << (bits - 1) % 8);
    ssh_add_string(out, SPAN_LITERAL("ssh-rsa"));
    ssh_add_string(out, exponent);
    ssh_add_string(out, span_at(modulus, bits / 8 + 1));
}

TEST(rsa_keys_have_bounds_and_one_encoding)
{
    const struct {
        struct span exponent;
        size_t bits;
        enum sshkey_state state;
    } rows[] = {
        {SPAN_LITERAL("\3"), 2047, SSHKEY_UNFIT_SIZE},
        {SPAN_LITERAL("\3"), 2048, SSHKEY_USABLE},
        {SPAN_LITERAL("\3"), 16384, SSHKEY_USABLE},
        {SPAN_LITERAL("\3"), 16385, SSHKEY_UNFIT_SIZE},
        {SPAN_LITERAL("\1"), 2048, SSHKEY_MALFORMED},
        {SPAN_LITERAL("\4"), 2048, SSHKEY_MALFORMED},
        {SPAN_LITERAL("\0\3"), 2048, SSHKEY_MALFORMED},
        {SPAN_LITERAL(""), 2048, SSHKEY_MALFORMED},
        {SPAN_LITERAL("\x83"), 2048, SSHKEY_MALFORMED},
        {SPAN_LITERAL("123456789"), 2048, SSHKEY_MALFORMED},
    };

    FOR_EACH_IN_ARRAY(row, rows) {
        AUTO_BUF struct buf key = {0};

        add_rsa_key(&key, row->exponent, row->bits);
        assert_int_equal(sshkey_examine(buf_span(&key)), row->state);
    }
}

TEST(a_short_rsa_signature_is_filled_up_once)
{
    for (size_t len = 0; len <= 257; len++) {
        AUTO_BUF struct buf key = {0}, given = {0}, normal = {0}, again = {0};
        uint8_t value[257];

        memset(value, 0xab, sizeof(value));
        add_rsa_key(&key, SPAN_LITERAL("\3"), 2048);
        ssh_add_string(&given, SPAN_LITERAL("rsa-sha2-512"));
        ssh_add_string(&given, span_at(value, len));
        assert_int_equal(sshkey_normalise(&normal, buf_span(&key), buf_span(&given)), len <= 256);
        if (len > 256)
            continue;
        assert_int_equal(normal.len, given.len - len + 256);
        assert_true(span_ends(buf_span(&normal), span_at(value, len)));
        assert_true(sshkey_normalise(&again, buf_span(&key), buf_span(&normal)));
        assert_true(span_equal(buf_span(&again), buf_span(&normal)));
    }
}

TEST(a_key_file_that_is_cut_gives_its_own_public_key_or_none)
{
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES], secret_key[crypto_sign_SECRETKEYBYTES];
    AUTO_BUF struct buf key = {0}, private = {0}, public = {0};
    size_t read = 0;

    crypto_sign_keypair(public_key, secret_key);
    ssh_add_key_of(&key, secret_key);
    keyfile_format(&private, secret_key, "name");
    buf_add_str(&public, "# mine\r\n\r\n " SSH_ED25519 "\t");
    buf_add_base64(&public, buf_span(&key), true);
    buf_add_str(&public, "\r\n");
    for (int round = 0; round < 2000; round++) {
        const struct buf *file = round % 2 ? &private : &public;
        struct span text = span_at(file->data, random_below(file->len + 1));
        AUTO_BUF struct buf found = {0};

        if ((keyfile_parse_public(text, &found) || keyfile_extract_public(text, &found)) &&
            sshkey_examine(buf_span(&found)) == SSHKEY_USABLE) {
            assert_true(span_equal(buf_span(&found), buf_span(&key)));
            read++;
        }
    }
    assert_in_range(read, 100, 1000);
}

RUN_TESTS(cmocka_unit_test(rsa_keys_have_bounds_and_one_encoding),
          cmocka_unit_test(a_short_rsa_signature_is_filled_up_once),
          cmocka_unit_test(a_key_file_that_is_cut_gives_its_own_public_key_or_none),
          cmocka_unit_test(a_signature_binds_message_purpose_and_every_bit))
