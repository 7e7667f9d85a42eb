#include "tests/unit/unit.h"

#include "launcher/keys/keyfile.h"

TEST(a_damaged_file_never_yields_another_key)
{
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES], key[crypto_sign_SECRETKEYBYTES],
        read_back[sizeof(key)];
    AUTO_BUF struct buf text = {0}, comment = {0};
    size_t refused = 0;

    crypto_sign_keypair(public_key, key);
    keyfile_format(&text, key, "name@host");
    assert_true(keyfile_parse(buf_span(&text), read_back, &comment));
    assert_memory_equal(read_back, key, sizeof(key));
    assert_string_equal(buf_str(&comment), "name@host");
    for (int round = 0; round < 2000; round++) {
        AUTO_BUF struct buf damaged = {0};

        buf_add(&damaged, span_at(text.data, round % 2 ? text.len : 1 + random_below(text.len)));
        flip_random_bit(&damaged);
        if (keyfile_parse(buf_span(&damaged), read_back, &comment))
            assert_memory_equal(read_back, key, sizeof(key));
        else
            refused++;
    }
    assert_true(refused > 1000);
}

RUN_TESTS(cmocka_unit_test(a_damaged_file_never_yields_another_key))
