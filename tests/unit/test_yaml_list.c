#include "tests/unit/unit.h"

#include "common/document.h"
#include "launcher/init/yaml_list.h"

static void assert_becomes(const char *before, const char *after)
{
    AUTO_BUF struct buf text = {0};

    buf_add_str(&text, before);
    assert_int_equal(yaml_add_item(&text, "k", "new"), after != NULL);
    assert_string_equal(buf_str(&text), after ?: before);
}

TEST(each_form_of_a_list_keeps_its_layout)
{
    assert_becomes("", "k:\n  - new\n");
    assert_becomes("# note", "# note\nk:\n  - new\n");
    assert_becomes("k:", "k:\n  - new\n");
    assert_becomes("k: # note\nb: 1\n", "k: # note\n  - new\nb: 1\n");
    assert_becomes("k: []\n", "k: [new]\n");
    assert_becomes("\xef\xbb\xbfk: 'caf\xc3\xa9' #\n", "\xef\xbb\xbfk: [new, 'caf\xc3\xa9'] #\n");
    assert_becomes("k:\n- a: [1]\n  b: 2\n", "k:\n- new\n- a: [1]\n  b: 2\n");
    assert_becomes("a:\n  k: [1]\n", "a:\n  k: [1]\nk:\n  - new\n");
    assert_becomes("spec: 1\n---\nk: [a]\n", "spec: 1\n---\nk: [new, a]\n");
}

TEST(what_would_change_its_meaning_is_left)
{
    assert_becomes("k: &shared [a]\nb: *shared\n", NULL);
    assert_becomes("k: a, b\n", NULL);
    assert_becomes("k: {a: b}\n", NULL);
    assert_becomes("{a: 1}\n", NULL);
    assert_becomes("a: |\n  text", NULL);
    assert_becomes("a: 1\n...\n", NULL);
    assert_becomes("- a\n", NULL);
    assert_becomes("k: [a\n", NULL);
}

static size_t count_other_keys(const struct document *document, const char **first_item)
{
    size_t count = 0;

    if (document->root && document->root->kind == NODE_MAP) {
        FOR_EACH_MEMBER(member, document->root)
            if (strcmp(member->key->text, "k") != 0)
                count++;
            else if (member->kind == NODE_LIST && member->first)
                *first_item = member->first->text;
    }
    return count;
}

static bool holds_in_order(const char *text, const char *bytes)
{
    for (; *text && *bytes; text++)
        bytes += *text == *bytes;
    return !*bytes;
}

TEST(a_random_file_loses_no_byte_and_no_key)
{
    static const char *const pieces[] = {"k:", "k: ", "a: ", "b:", "\n",  "\n",       "\r\n", "  ",
                                         "- ", "[",   "]",   "x",  "'y'", "\xc3\xa9", " # c", ", "};
    size_t added = 0;

    for (int round = 0; round < 20000; round++) {
        AUTO_BUF struct buf before = {0}, after = {0};
        struct document old = {0}, new = {0};
        const char *first = "", *former = "";

        for (size_t count = random_below(9); count--;)
            buf_add_str(&before, PICK(pieces));
        buf_add_str(&after, buf_str(&before));
        if (document_parse(&old, "f", buf_span(&before)) && yaml_add_item(&after, "k", "new")) {
            assert_true(document_parse(&new, "f", buf_span(&after)));
            assert_int_equal(count_other_keys(&new, &first), count_other_keys(&old, &former));
            assert_string_equal(first, "new");
            added++;
        }
        assert_true(holds_in_order(buf_str(&after), buf_str(&before)));
        document_free(&old);
        document_free(&new);
    }
    assert_in_range(added, 2000, 20000);
}

RUN_TESTS(cmocka_unit_test(each_form_of_a_list_keeps_its_layout),
          cmocka_unit_test(what_would_change_its_meaning_is_left),
          cmocka_unit_test(a_random_file_loses_no_byte_and_no_key))
