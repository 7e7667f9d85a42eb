#include "launcher/carry/certificates.h"
#include "launcher/carry/mirrors.h"
#include "tests/unit/unit.h"

#define ROUNDS 20000
#define PIECES 12

TEST(a_clean_url_has_no_credential_and_stays_as_it_is)
{
    static const char *const users[] = {
        "", "S3CRET@", "me:S3CRET@", "me:S3CRET@x@", "me:1/S3CRET@", "me:S3CRET#@"};
    static const char *const pieces[] = {"/",       "/a", "/@scope", ":8080",     "?S3CRET",
                                         "#S3CRET", "\"", "\n",      "${S3CRET}", " "};
    size_t accepted = 0;

    for (int round = 0; round < ROUNDS; round++) {
        AUTO_BUF struct buf url = {0}, clean = {0}, again = {0};
        struct endpoint endpoint;

        buf_format(&url, "https://%smirror.org", PICK(users));
        for (size_t left = random_below(4); left; left--)
            buf_add_str(&url, PICK(pieces));
        if (!url_clean(buf_span(&url), &clean, &endpoint))
            continue;
        accepted++;
        assert_null(strstr(buf_str(&clean), "S3CRET"));
        assert_null(strpbrk(buf_str(&clean), "\"\n $"));
        assert_true(url_clean(buf_span(&clean), &again, &endpoint));
        assert_string_equal(buf_str(&again), buf_str(&clean));
    }
    assert_true(accepted > ROUNDS / 10);
}

TEST(nothing_of_a_key_passes_for_a_certificate)
{
    static const char *const pieces[] = {
        "-----BEGIN CERTIFICATE-----\n",
        "-----END CERTIFICATE-----\r\n",
        "Q0VSVA==\n",
        "\n",
        "-----BEGIN PRIVATE KEY-----\nS3CRET\n-----END PRIVATE KEY-----\n",
        "-----BEGIN RSA PRIVATE KEY-----\nS3CRET\n",
        "password: S3CRET\n",
    };
    size_t found = 0;

    for (int round = 0; round < ROUNDS; round++) {
        AUTO_BUF struct buf pem = {0}, out = {0}, again = {0};

        for (int i = 0; i < PIECES; i++)
            buf_add_str(&pem, PICK(pieces));
        pem_add_certificates(&out, buf_span(&pem));
        pem_add_certificates(&again, buf_span(&out));
        found += out.len > 0;
        assert_null(strstr(buf_str(&out), "S3CRET"));
        assert_string_equal(buf_str(&again), buf_str(&out));
    }
    assert_true(found > ROUNDS / 10);
}

TEST(a_setting_is_found_after_any_lines)
{
    static const char *const pieces[] = {"[", "]", "=", ":",  "\"",   "'",  "{", "}",
                                         ",", "#", " ", "\n", "\n  ", "\r", "a", "."};

    for (int round = 0; round < ROUNDS; round++) {
        enum dialect dialect = (enum dialect)random_below(DIALECT_TOML + 1);
        AUTO_CONFIG config_entries entries = {0};
        AUTO_BUF struct buf text = {0};

        for (int i = 0; i < PIECES; i++)
            buf_add_str(&text, PICK(pieces));
        buf_format(&text, "\n[s]\nkey = %s\r\n", dialect == DIALECT_TOML ? "'value' # x" : "value");
        config_parse(&entries, "file", buf_span(&text), dialect);
        assert_string_equal(config_find(&entries, "s.key")->value, "value");
        FOR_EACH(entry, &entries)
            assert_null(strchr(entry->value, '\n'));
    }
}

RUN_TESTS(cmocka_unit_test(a_clean_url_has_no_credential_and_stays_as_it_is),
          cmocka_unit_test(nothing_of_a_key_passes_for_a_certificate),
          cmocka_unit_test(a_setting_is_found_after_any_lines))
