#include "tests/unit/unit.h"

#include "audit/ssh.h"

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

RUN_TESTS(cmocka_unit_test(a_signature_binds_message_purpose_and_every_bit),
          cmocka_unit_test(outside_signatures))
