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

RUN_TESTS(cmocka_unit_test(a_signature_binds_message_purpose_and_every_bit))
