#include <netdb.h>

#include "common/host.h"
#include "tests/unit/unit.h"

TEST(each_pattern_has_one_spelling)
{
    static const char *const rows[][2] = {
        {"A.Good.Test.", "a.good.test:443"},
        {"*.Good.test:080", "*.good.test:80"},
        {"_a-1.xn--bcher-kva.test:65535", "_a-1.xn--bcher-kva.test:65535"},
        {"192.0.2.1", "192.0.2.1:443"},
        {"2001:DB8:0::1", "[2001:db8::1]:443"},
        {"[::ffff:192.0.2.1]:22", "192.0.2.1:22"},
    };
    struct host_pattern pattern;

    FOR_EACH_IN_ARRAY(row, rows) {
        assert_true(pattern_parse(span_str((*row)[0]), &pattern));
        assert_string_equal(pattern_text(&pattern).text, (*row)[1]);
    }
}

TEST(what_a_resolver_could_misread_is_no_pattern)
{
    static const char *const rows[] = {
        "",
        ".",
        "*",
        "*.",
        "*a.test",
        "a.*.test",
        "a..test",
        "a.test..",
        "a b",
        "a@b",
        "a%00b",
        "a:",
        "a:0",
        "a:65536",
        "a:+1",
        "a:1:2",
        "127.1",
        "0x7f.1",
        "2130706433",
        "01.2.3.4",
        "1.2.3.4.",
        "[a]",
        "[::1",
        "[::1]80",
        "fe80::1%lo",
        "*.1.2.3.4",
        "0.0.0.0",
        "::",
        "a:18446744073709551696",
    };
    struct host_pattern pattern;

    FOR_EACH_IN_ARRAY(row, rows)
        if (pattern_parse(span_str(*row), &pattern))
            fail_msg("accepted '%s'", *row);
    assert_false(pattern_parse(SPAN_LITERAL("a.test\0.b.test"), &pattern));
}

TEST(names_and_labels_have_their_limits)
{
    char name[MAX_HOST_NAME + 1];
    struct host host;

    memset(name, 'a', sizeof(name));
    assert_true(host_parse(span_at(name, 63), &host));
    assert_false(host_parse(span_at(name, 64), &host));
    name[63] = name[127] = name[191] = '.';
    assert_true(host_parse(span_at(name, MAX_HOST_NAME), &host));
    assert_false(host_parse(SPAN_OF(name), &host));
}

static void add_random_text(struct buf *text)
{
    static const char *const pieces[] = {
        "a", "B", ".",  ".", "good", ".good.test", ".good.test", "1", "0", "0x",  "127",
        "-", ":", "::", "@", "%",    " ",          "\r",         "[", "]", "\xc3"};

    for (size_t count = 1 + random_below(5); count--;)
        if (random_below(30))
            buf_add_str(text, PICK(pieces));
        else
            buf_add_byte(text, 0);
}

static bool resolver_sees_address(const char *text)
{
    struct addrinfo *list;
    bool found = !getaddrinfo(text, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &list);

    if (found)
        freeaddrinfo(list);
    return found;
}

TEST(a_parsed_host_is_read_alike_by_the_check_and_the_resolver)
{
    struct host_pattern pattern;
    size_t matches = 0, addresses = 0;

    assert_true(pattern_parse(SPAN_LITERAL("*.good.test"), &pattern));
    for (int i = 0; i < 100000; i++) {
        AUTO_BUF struct buf text = {0};
        struct endpoint endpoint, again;

        add_random_text(&text);
        if (!endpoint_parse(buf_span(&text), HTTPS_PORT, &endpoint))
            continue;
        const char *name = endpoint.host.text;

        assert_false(span_has(buf_span(&text), '\0'));
        assert_true(endpoint_parse(span_str(endpoint_text(&endpoint).text), 0, &again));
        assert_true(endpoints_equal(&endpoint, &again));
        assert_int_equal(endpoint.host.is_address, resolver_sees_address(name));
        assert_int_equal(pattern_matches(&pattern, &endpoint),
                         endpoint.port == HTTPS_PORT && str_ends(name, ".good.test"));
        matches += pattern_matches(&pattern, &endpoint);
        addresses += endpoint.host.is_address;
    }
    assert_true(matches > 100 && addresses > 100);
}

RUN_TESTS(cmocka_unit_test(each_pattern_has_one_spelling),
          cmocka_unit_test(what_a_resolver_could_misread_is_no_pattern),
          cmocka_unit_test(names_and_labels_have_their_limits),
          cmocka_unit_test(a_parsed_host_is_read_alike_by_the_check_and_the_resolver))
