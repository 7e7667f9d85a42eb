#include "tests/unit/unit.h"

#include "verifier/model/quote.h"

static void add_random_text(struct buf *text)
{
    static const char *const pieces[] = {"`",  "<", ">", "&",  "\"", "\1", "\2",       "\n",
                                         "\r", "[", "{", "\\", "a",  " ",  "\xc3\xa9", "\xff"};

    for (size_t count = 1 + random_below(12); count; count--)
        buf_add_str(text, PICK(pieces));
}

TEST(nothing_in_a_quotation_can_end_it)
{
    static const struct style xml = {"(", ")", "", true};

    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf foreign = {0}, text = {0}, cautious = {0}, markup = {0};

        add_random_text(&foreign);
        add_quote(&text, buf_span(&foreign));
        add_styled(&cautious, buf_str(&text), &cautious_style);
        add_styled(&markup, buf_str(&text), &xml);
        assert_true(span_starts(buf_span(&cautious), SPAN_LITERAL("`")));
        assert_int_equal(1 + strcspn((char *)cautious.data + 1, "`<>[{\1\2\r\n\xff"),
                         cautious.len - 1);
        assert_int_equal(strcspn(buf_str(&markup), "<>\"\1\2\r\n)"), markup.len - 1);
    }
}

TEST(a_block_keeps_its_lines_and_tabs)
{
    struct span block = SPAN_LITERAL("\ta\t\t`\r\t\n\nb");
    AUTO_BUF struct buf line = {0};

    assert_true(take_block_line(&block, &cautious_style, &line));
    assert_span_is(buf_span(&line), "\ta\t\t\\x60\\x0d\t");
    assert_true(take_block_line(&block, &cautious_style, &line) && !line.len);
    assert_true(take_block_line(&block, &cautious_style, &line));
    assert_false(take_block_line(&block, &cautious_style, &line));
}

RUN_TESTS(cmocka_unit_test(nothing_in_a_quotation_can_end_it),
          cmocka_unit_test(a_block_keeps_its_lines_and_tabs))
