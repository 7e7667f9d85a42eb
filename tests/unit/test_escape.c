#include "tests/unit/unit.h"

#include <ctype.h>
#include <jansson.h>

#include "common/escape.h"
#include "common/text.h"

static void add_awkward_text(struct buf *text)
{
    static const char *const pieces[] = {
        "a",
        "\\",
        "x",
        "5c",
        "ff",
        "80",
        "7f",
        "\\x",
        "\n",
        "\033[2J",
        "\x7f",
        "\xff",
        "\xc3",
        "\xa9",
        "\xc2\x9b",
        "\xe2\x80\xae",
        "\xed\xa0\x80",
        "\xf0\x9f\x98\x80",
        "\xc0\xaf",
        "\xf4\x90\x80\x80",
    };

    for (size_t left = random_below(12); left; left--) {
        if (random_below(8))
            buf_add_str(text, PICK(pieces));
        else
            buf_add_byte(text, (uint8_t)random_below(256));
    }
}

static bool take_escape(struct span *in, uint8_t *byte)
{
    struct span taken;

    return in->len >= 4 && span_starts(*in, SPAN_LITERAL("\\x")) && !isupper(in->data[2]) &&
           !isupper(in->data[3]) &&
           sodium_hex2bin(byte, 1, (const char *)in->data + 2, 2, NULL, NULL, NULL) == 0 &&
           span_take(in, 4, &taken);
}

/* The inverse of both kinds of escaping, as the manual describes it. */
static void unescape(struct buf *out, struct span in, bool terminal)
{
    while (in.len) {
        struct span rest = in;
        uint8_t byte;

        if (terminal && span_skip(&in, SPAN_LITERAL("\\\\"))) {
            byte = '\\';
        } else if (take_escape(&rest, &byte) && (terminal || byte >= 0x80 || byte == '\\')) {
            in = rest;
        } else {
            byte = in.data[0];
            span_skip(&in, SPAN_OF(byte));
        }
        buf_add_byte(out, byte);
    }
}

static void assert_valid_and_lossless(struct span text, const struct buf *escaped, bool terminal)
{
    AUTO_BUF struct buf restored = {0};
    json_t *as_utf8 = json_stringn(buf_str(escaped), escaped->len);

    assert_non_null(as_utf8);
    json_decref(as_utf8);
    unescape(&restored, buf_span(escaped), terminal);
    assert_true(span_equal(buf_span(&restored), text));
}

TEST(terminal_text_is_inert_and_lossless)
{
    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf text = {0}, escaped = {0};

        add_awkward_text(&text);
        escape_for_terminal(&escaped, buf_span(&text));
        assert_valid_and_lossless(buf_span(&text), &escaped, true);
        for (size_t i = 0; i < escaped.len; i++)
            assert_true(escaped.data[i] >= ' ' && escaped.data[i] != 0x7f);
        assert_null(strstr(buf_str(&escaped), "\xc2\x9b"));
        assert_null(strstr(buf_str(&escaped), "\xe2\x80\xae"));
    }
}

TEST(json_text_is_valid_and_lossless)
{
    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf text = {0}, escaped = {0};

        add_awkward_text(&text);
        escape_to_utf8(&escaped, buf_span(&text));
        assert_valid_and_lossless(buf_span(&text), &escaped, false);
    }
}

TEST(ordinary_text_stays_as_it_is)
{
    AUTO_BUF struct buf json = {0}, terminal = {0};

    escape_to_utf8(&json, SPAN_LITERAL("caf\xc3\xa9\n\\n \\x41 \\\\"));
    assert_string_equal(buf_str(&json), "caf\xc3\xa9\n\\n \\x41 \\\\");
    escape_for_terminal(&terminal, SPAN_LITERAL("caf\xc3\xa9 \xe6\x97\xa5"));
    assert_string_equal(buf_str(&terminal), "caf\xc3\xa9 \xe6\x97\xa5");
}

TEST(saved_text_reads_the_same)
{
    const struct span forms[] = {
        SPAN_LITERAL("a\xf0\x9f\x98\x80\r\n"),
        SPAN_LITERAL("\xef\xbb\xbf"
                     "a\xf0\x9f\x98\x80\r"),
        SPAN_LITERAL("\xff\xfe"
                     "a\0\x3d\xd8\x00\xde\r\0\n\0"),
        SPAN_LITERAL("\xfe\xff\0a\xd8\x3d\xde\x00\0\n"),
        SPAN_LITERAL("a\0\x3d\xd8\x00\xde\n\0"),
    };
    AUTO_BUF struct buf text = {0};

    FOR_EACH_IN_ARRAY(form, forms) {
        buf_truncate(&text, 0);
        assert_true(text_normalise(*form, &text));
        assert_span_is(buf_span(&text), "a\xf0\x9f\x98\x80\n");
    }
    assert_false(text_normalise(SPAN_LITERAL("ab\0c"), &text));
    buf_truncate(&text, 0);
    assert_false(text_normalise(SPAN_LITERAL("\xff\xfe\x3d\xd8"), &text));
}

RUN_TESTS(cmocka_unit_test(terminal_text_is_inert_and_lossless),
          cmocka_unit_test(json_text_is_valid_and_lossless),
          cmocka_unit_test(ordinary_text_stays_as_it_is),
          cmocka_unit_test(saved_text_reads_the_same))
