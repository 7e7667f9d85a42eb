#include "tests/unit/unit.h"

#include "launcher/policy/secrets.h"

/* With so few letters, values overlap themselves and each other. */
static char *random_text(size_t len)
{
    char *text = xcalloc(len + 1, 1);

    for (size_t i = 0; i < len; i++)
        text[i] = "xxxyyy "[random_below(7)];
    return text;
}

TEST(no_value_survives_and_other_text_is_untouched)
{
    size_t masked = 0;

    for (int round = 0; round < 10000; round++) {
        AUTO_FREE char *first = random_text(4 + random_below(3)), *second = random_text(4);
        AUTO_FREE char *text = random_text(random_below(60));
        AUTO_BUF struct buf room = {0};
        struct secrets secrets = {0};

        secrets_add(&secrets, "A", first);
        secrets_add(&secrets, "B", second);
        struct span result = secrets_mask(&secrets, span_str(text), &room);

        assert_false(span_contains(result, span_str(first)));
        assert_false(span_contains(result, span_str(second)));
        if (!secrets_find(&secrets, span_str(text)))
            assert_span_is(result, text);
        masked += room.len > 0;
        secrets_free(&secrets);
    }
    assert_in_range(masked, 2000, 9500);
}

RUN_TESTS(cmocka_unit_test(no_value_survives_and_other_text_is_untouched))
