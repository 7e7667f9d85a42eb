#include "tests/unit/unit.h"

#include <fnmatch.h>

#include "launcher/policy/path_pattern.h"
#include "launcher/policy/secret_files.h"

static enum match match(const char *typed, const char *path)
{
    AUTO_FREE char *text = path_pattern_locate(typed, "/w[1]/sub", "/w[1]", "/home");
    struct path_pattern pattern = path_pattern_parse(text);
    enum match result = path_pattern_match(&pattern, span_str(path));

    path_pattern_free(&pattern);
    return result;
}

TEST(patterns_start_where_the_manual_says)
{
    assert_int_equal(match(".env*", "/w[1]/a/b/.env.local"), MATCH_WHOLE);
    assert_int_equal(match(".env*", "/w1/.env"), MATCH_NONE);
    assert_int_equal(match(".env*", "/w[1]/a"), MATCH_BELOW);
    assert_int_equal(match("keys/", "/w[1]/keys/a"), MATCH_WHOLE);
    assert_int_equal(match("./.env", "/w[1]/sub/.env"), MATCH_WHOLE);
    assert_int_equal(match("./.env", "/w[1]/sub/a/.env"), MATCH_NONE);
    assert_int_equal(match("config/*.key", "/w[1]/sub/config"), MATCH_ON_THE_WAY);
    assert_int_equal(match("config/*.key", "/w[1]/sub/config/a/b.key"), MATCH_NONE);
    assert_int_equal(match("app/[id]/x", "/w[1]/sub/app/[id]/x"), MATCH_WHOLE);
    assert_int_equal(match("~/*.pem", "/home/.a.pem"), MATCH_WHOLE);
    assert_int_equal(match("/*", "/a"), MATCH_WHOLE);
}

static bool matches_by_backtracking(const char **pattern, const char **path)
{
    if (!*pattern)
        return true;
    if (strcmp(*pattern, "**") == 0)
        return matches_by_backtracking(pattern + 1, path) ||
               (*path && matches_by_backtracking(pattern, path + 1));
    return *path && !fnmatch(*pattern, *path, 0) && matches_by_backtracking(pattern + 1, path + 1);
}

TEST(random_patterns_match_as_a_plain_search_does)
{
    static const char *const pieces[] = {"a", "b", "*", "**", "a*", "?", "[ab]b", "\\*"};
    static const char *const names[] = {"a", "b", "ab", "*", ".a"};

    for (int round = 0; round < 50000; round++) {
        const char *wanted[6] = {0}, *path[7] = {0};
        AUTO_BUF struct buf text = {0}, whole = {0};

        for (size_t i = 0, count = 1 + random_below(5); i < count; i++)
            buf_format(&text, "/%s", wanted[i] = PICK(pieces));
        for (size_t i = 0, count = 1 + random_below(6); i < count; i++)
            buf_format(&whole, "/%s", path[i] = PICK(names));
        struct path_pattern pattern = path_pattern_parse(buf_str(&text));
        AUTO_FREE char *again = path_pattern_text(&pattern);
        bool is_hidden = matches_by_backtracking(wanted, path);

        assert_string_equal(again, buf_str(&text));
        assert_int_equal(path_pattern_match(&pattern, buf_span(&whole)) == MATCH_WHOLE, is_hidden);
        /* A search must not stop above a match. */
        if (is_hidden)
            assert_true(path_pattern_match(&pattern, parent_span(buf_str(&whole))) != MATCH_NONE);
        path_pattern_free(&pattern);
    }
}

TEST(templates_are_no_secrets)
{
    static const char *const secrets[] = {".env", "a/.env.local", "prod.env", "example.org.key"};
    static const char *const others[] = {
        ".env.example", ".env.local.sample", "example.env", "environment", "a.env/", "key"};

    FOR_EACH_IN_ARRAY(name, secrets)
        assert_true(has_secret_name(*name));
    FOR_EACH_IN_ARRAY(name, others)
        assert_false(has_secret_name(*name));
}

RUN_TESTS(cmocka_unit_test(patterns_start_where_the_manual_says),
          cmocka_unit_test(random_patterns_match_as_a_plain_search_does),
          cmocka_unit_test(templates_are_no_secrets))
