#include "launcher/agent/merge.h"
#include "launcher/agent/scrub.h"
#include "tests/unit/unit.h"

#define ROUNDS 5000
#define PIECES 14

static const char *const texts[] = {"a", "b", "", "a.b", "\"'\\", "// /* ,]", "\n\t\x7f", "é #"};

static json_t *random_table(int depth);

static json_t *random_value(int depth)
{
    json_t *list;

    switch (random_below(depth ? 4 : 2)) {
    case 0:
        return json_string(PICK(texts));
    case 1:
        return random_below(2) ? json_true() : json_stringn("\0-1_0.5", 7);
    case 2:
        return random_table(depth - 1);
    default:
        list = json_array();
        for (size_t left = random_below(3); left; left--)
            json_array_append_new(list, random_value(depth - 1));
        return list;
    }
}

static json_t *random_table(int depth)
{
    json_t *table = json_object();

    for (size_t left = random_below(4); left; left--)
        json_object_set_new(table, PICK(texts), random_value(depth));
    return table;
}

static void assert_survives_printing(enum format format, json_t *tree)
{
    AUTO_BUF struct buf text = {0};

    assert_true(settings_print(format, tree, &text));
    AUTO_JSON json_t *again = settings_parse(format, buf_span(&text));

    assert_true(json_equal(tree, again));
}

TEST(what_is_printed_is_read_again)
{
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_JSON json_t *tree = random_table(4);

        assert_survives_printing(FORMAT_JSON, tree);
        assert_survives_printing(FORMAT_TOML, tree);
    }
}

TEST(any_text_is_refused_or_can_be_printed)
{
    static const char *const pieces[] = {
        "[", "]", "{", "}",  "a",  "a = ", "\"a\":", "1",   ",",   ".",       "\n",      "\"",
        "'", "#", " ", "\\", "//", "/*",   "*/",     "'''", "[a]", "\\ud83d", "\\u0000", "\"\"\""};

    for (int round = 0; round < 20 * ROUNDS; round++) {
        enum format format = round % 2 ? FORMAT_JSON : FORMAT_TOML;
        AUTO_BUF struct buf text = {0};

        for (size_t left = random_below(PIECES); left; left--)
            buf_add_str(&text, PICK(pieces));
        AUTO_JSON json_t *tree = settings_parse(format, buf_span(&text));

        if (tree)
            assert_survives_printing(format, tree);
    }
}

TEST(toml_and_json_as_people_write_them)
{
    AUTO_JSON json_t *toml = settings_parse(
        FORMAT_TOML,
        SPAN_LITERAL("a.'b c' = '''\r\nx\\'''' # c\r\n[[l]]\n[[l]]\n[l.t]\n"
                     "s = \"\"\"\\u00e9\\\n  \\U0001F600\"\"\"\nv = [ # c\n true,\n]"));
    AUTO_JSON json_t *json = settings_parse(
        FORMAT_JSON, SPAN_LITERAL("{\"a\": {\"b c\": \"x\\\\'\"}, // c\n\"l\": [{}, /* \" */"
                                  "{\"t\": {\"s\": \"é\\ud83d\\ude00\", \"v\": [true,]},},]}"));

    assert_true(json_equal(toml, json));
}

TEST(a_merge_can_be_repeated_and_undone)
{
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_JSON json_t *notes = random_table(3);
        AUTO_JSON json_t *settings = random_table(3);
        AUTO_JSON json_t *alone = json_deep_copy(settings);

        merge_over(notes, settings, true);
        AUTO_JSON json_t *once = json_deep_copy(notes);

        merge_over(notes, settings, true);
        assert_true(json_equal(notes, once));
        merge_undo(alone, settings);
        assert_int_equal(json_object_size(alone), 0);
    }
}

TEST(a_token_is_left_out_wherever_it_stands)
{
    static const char *const pieces[] = {
        " ghp_S3CRET0123456789abcd ",
        " eyJhbGciOiJIUzI1NiJ9xx.S3CRET.S3CRET ",
        " https://me:S3CRET@host ",
        "\n-----BEGIN PRIVATE KEY-----\nS3CRET0123456789ab\n-----END ",
        "PRIVATE KEY-----",
        "token",
        "=",
        "\"",
        "\n",
        "word"};

    for (int round = 0; round < ROUNDS; round++) {
        AUTO_BUF struct buf text = {0}, clean = {0};

        for (size_t left = random_below(PIECES); left; left--)
            buf_add_str(&text, PICK(pieces));
        scrub_text(buf_span(&text), &clean);
        if (strstr(buf_str(&clean), "S3CRET"))
            fail_msg("%s", buf_str(&clean));
        if (!strstr(buf_str(&text), "S3CRET"))
            assert_string_equal(buf_str(&clean), buf_str(&text));
    }
}

RUN_TESTS(cmocka_unit_test(what_is_printed_is_read_again),
          cmocka_unit_test(any_text_is_refused_or_can_be_printed),
          cmocka_unit_test(toml_and_json_as_people_write_them),
          cmocka_unit_test(a_merge_can_be_repeated_and_undone),
          cmocka_unit_test(a_token_is_left_out_wherever_it_stands))
