#include "tests/unit/unit.h"

#include "launcher/net/echo_mask.h"
#include "launcher/policy/request_rule.h"

static void add_in_any_spelling(struct buf *out, const char *text)
{
    for (; *text; text++)
        buf_format(out,
                   *text == '/' || random_below(2) ? "%c"
                   : random_below(2)               ? "%%%02x"
                                                   : "%%%02X",
                   *text);
}

static bool allows(const char *rule, struct span target)
{
    AUTO_BUF struct buf path = {0};

    return request_path_read(target, &path) == PATH_PLAIN &&
           request_rule_allows(span_str(rule), SPAN_LITERAL("GET"), buf_str(&path));
}

TEST(no_spelling_changes_what_a_rule_allows)
{
    static const char *const names[] = {"repos", "admin", "..", ".", "a.b", "...", "[id]", "a:b@c"};

    for (int round = 0; round < 20000; round++) {
        const char *first = PICK(names), *second = PICK(names), *third = PICK(names);
        AUTO_FREE char *plain = xformat("/%s/%s/%s/", first, second, third);
        AUTO_BUF struct buf target = {0};
        bool has_dots = strstr(plain, "/../") || strstr(plain, "/./");

        add_in_any_spelling(&target, plain);
        assert_int_equal(allows("GET /repos/*", buf_span(&target)), !has_dots && first == names[0]);
        assert_int_equal(allows("* /*/[id]/*", buf_span(&target)),
                         !has_dots && strstr(plain + 1, "/[id]/"));
        assert_false(allows("POST /*", buf_span(&target)));
    }
}

static size_t held_back(const char *piece)
{
    struct echo_mask mask = {0};
    AUTO_BUF struct buf out = {0};

    echo_mask_add(&mask, "sk-a1234567890");
    echo_mask_feed(&mask, span_str(piece), false, &out);
    echo_mask_free(&mask);
    return strlen(piece) - out.len;
}

TEST(a_pause_does_not_tell_a_right_guess_from_a_wrong_one)
{
    assert_int_equal(held_back("text sk-a1234"), 8);
    assert_int_equal(held_back("text sk-a9999"), 8);
    assert_int_equal(held_back("text sk-a1234\n"), 0);
    assert_int_equal(held_back("text"), 0);
}

RUN_TESTS(cmocka_unit_test(no_spelling_changes_what_a_rule_allows),
          cmocka_unit_test(a_pause_does_not_tell_a_right_guess_from_a_wrong_one))
