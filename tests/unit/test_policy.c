#include "tests/unit/unit.h"

#include "common/spelling.h"
#include "launcher/policy/parse.h"

static const char *const values[] = {"a", "~", "~/b c", "x: y", "#", "[", "no", "null", "*", "é"};

static void add_value(struct buf *text, struct policy *expected, enum key key)
{
    const char *value = PICK(values);
    bool may_be_plain = value[0] == 'a' || value[0] == '~';
    const char *quote = may_be_plain && random_below(2) ? "" : random_below(2) ? "'" : "\"";

    buf_format(text, "%s%s%s", quote, value, quote);
    policy_add(expected, (struct setting){key, .value = value});
}

static void add_key(struct buf *text, struct policy *expected, enum key key, const char *line_end)
{
    size_t count = random_below(4);
    bool in_brackets = random_below(2);

    buf_format(text, "%s:", keys[key].name);
    if (count == 1 && random_below(2)) {
        buf_add_byte(text, ' ');
        add_value(text, expected, key);
    } else {
        buf_add_str(text, in_brackets ? " [" : "");
        for (size_t i = 0; i < count; i++) {
            buf_format(text, "%s%s", in_brackets ? "" : line_end,
                       !in_brackets ? "  - "
                       : i          ? ", "
                                    : "");
            add_value(text, expected, key);
        }
        buf_add_str(text, in_brackets ? "]" : "");
    }
    buf_format(text, "%s%s", random_below(2) ? " # write: /" : "", line_end);
}

static void write_random_policy(struct buf *text, struct policy *expected)
{
    const char *line_end = random_below(2) ? "\n" : "\r\n";

    buf_add_str(text, random_below(2) ? "\xef\xbb\xbf" : "# empty\n");
    for (enum key key = KEY_PIN; key <= KEY_PROTECT; key++)
        if (random_below(3))
            add_key(text, expected, key, line_end);
}

TEST(every_spelling_gives_the_same_settings)
{
    for (int round = 0; round < 3000; round++) {
        struct policy expected = {0}, parsed = {0};
        AUTO_BUF struct buf text = {0};

        write_random_policy(&text, &expected);
        AUTO_FREE char *problem = policy_parse(&parsed, "p", buf_span(&text));

        assert_string_equal(problem ? problem : "", "");
        assert_int_equal(parsed.list.len, expected.list.len);
        for (size_t i = 0; i < parsed.list.len && i < expected.list.len; i++) {
            assert_int_equal(parsed.list.at[i].key, expected.list.at[i].key);
            assert_string_equal(parsed.list.at[i].value, expected.list.at[i].value);
        }
        policy_free(&expected);
        policy_free(&parsed);
    }
}

TEST(damage_is_read_or_refused_with_its_line)
{
    size_t refused = 0;

    for (int round = 0; round < 10000; round++) {
        struct policy expected = {0}, parsed = {0};
        AUTO_BUF struct buf text = {0};

        write_random_policy(&text, &expected);
        for (size_t flips = 1 + random_below(3); flips; flips--)
            flip_random_bit(&text);
        AUTO_FREE char *problem = policy_parse(&parsed, "p", buf_span(&text));

        if (problem)
            assert_in_range(strtol(problem + strlen("p:"), NULL, 10), 1, text.len + 1);
        refused += problem != NULL;
        assert_null(policy_switch(&parsed, KEY_BUILD));
        policy_free(&expected);
        policy_free(&parsed);
    }
    assert_in_range(refused, 3000, 9900);
}

TEST(one_slip_in_a_key_suggests_that_key)
{
    for (int round = 0; round < 1000; round++) {
        const char *name = PICK(keys).name;
        AUTO_FREE char *typed = xstrdup(name);
        struct guess guess = {.typed = typed};

        typed[random_below(strlen(typed))] = 'z';
        FOR_EACH_IN_ARRAY(key, keys)
            guess_offer(&guess, key->name, key->name);
        assert_string_equal(guess.meant, name);
    }
}

RUN_TESTS(cmocka_unit_test(every_spelling_gives_the_same_settings),
          cmocka_unit_test(damage_is_read_or_refused_with_its_line),
          cmocka_unit_test(one_slip_in_a_key_suggests_that_key))
