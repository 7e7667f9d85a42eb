#include "tests/unit/unit.h"

#include "launcher/policy/credential.h"

#define FILL "A1b2C3d4E5f6G7h8I9j0"

/* A "|" stands for the NUL between arguments. */
static const char *find(const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    struct span value;

    for (char *bar = copy; (bar = strchr(bar, '|'));)
        *bar++ = '\0';
    return find_credential(span_at(copy, strlen(text)), &value);
}

static const char *const credentials[] = {
    ("ghp_" FILL),
    ("OPENAI=sk-proj-" FILL),
    ("AKIA" FILL),
    "https://me:hunter2@example.org/x",
    ("-H|Authorization: Bearer " FILL),
    "DB_PASSWORD=hunter2",
    "--token|hunter2",
    "curl|-u|me:hunter2",
    "--api-key hunter2",
    "{\"client_secret\": \"hunter2\"}",
    "-----BEGIN RSA PRIVATE KEY-----",
};

static const char *const ordinary[] = {
    "grep|-r|password|src/auth.c",
    ("task-" FILL),
    "sk-learn-is-not-a-key-at-all",
    "npm_config_cache_directory=/x",
    "https://example.org:8443/a@b",
    "ssh://git@example.org/x",
    "TOKEN=$OTHER_VARIABLE",
    "--token|<masked TOKEN>",
    "--password-file|/run/secret",
    "token = read_token(path)",
    "max_tokens=100000",
    "docker run -u 1000:1000",
    "fix the token parser",
};

TEST(ordinary_text_is_no_credential)
{
    FOR_EACH_IN_ARRAY(text, ordinary)
        if (find(*text))
            fail_msg("%s", *text);
}

TEST(a_credential_is_found_among_any_ordinary_text)
{
    for (int round = 0; round < 2000; round++) {
        AUTO_FREE char *text =
            xformat("%s|%s|%s", PICK(ordinary), PICK(credentials), PICK(ordinary));

        if (!find(text))
            fail_msg("%s", text);
    }
}

TEST(the_value_lies_within_damaged_text)
{
    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf text = {0};
        struct span value;

        buf_add_str(&text, PICK(credentials));
        flip_random_bit(&text);
        size_t len = random_below(text.len + 1);
        AUTO_FREE uint8_t *exact = xmemdup(text.data, len);

        if (find_credential(span_at(exact, len), &value))
            assert_true(value.data >= exact && value.data + value.len <= exact + len);
    }
}

RUN_TESTS(cmocka_unit_test(ordinary_text_is_no_credential),
          cmocka_unit_test(a_credential_is_found_among_any_ordinary_text),
          cmocka_unit_test(the_value_lies_within_damaged_text))
