#include "launcher/policy/network.h"
#include "tests/unit/unit.h"

/* The list is separated by spaces. */
static enum reason judge(const char *list, const char *name, const char *address)
{
    struct span words = span_str(list);
    host_rules rules = {0};
    struct host_rule rule = {0};
    struct endpoint asked;
    struct host reached;

    for (struct span word; span_take_until(&words, ' ', &word);) {
        assert_true(pattern_parse(word, &rule.pattern));
        VEC_PUSH(&rules, rule);
    }
    assert_true(endpoint_parse(span_str(name), HTTPS_PORT, &asked));
    assert_true(host_parse(span_str(address), &reached) && reached.is_address);
    enum reason refusal = judge_address(&rules, &asked, reached.address);

    free(rules.at);
    return refusal;
}

TEST(any_listed_name_may_be_public)
{
    static const char *const addresses[] = {
        "9.255.255.255", "11.0.0.0",    "100.63.255.255", "100.128.0.0", "172.15.255.255",
        "172.32.0.0",    "169.253.1.1", "192.169.0.0",    "2001:db8::1", "64:ff9b::192.0.2.1",
    };

    FOR_EACH_IN_ARRAY(address, addresses) {
        assert_int_equal(judge("*.test", "a.test", *address), NO_REASON);
        assert_int_equal(judge("", "a.test", *address), REASON_HOST_NOT_LISTED);
        assert_int_equal(judge("*.test", "a.test:80", *address), REASON_HOST_NOT_LISTED);
        assert_int_equal(judge("*.test", *address, *address), REASON_HOST_NOT_LISTED);
    }
}

TEST(only_an_exact_name_may_be_private)
{
    static const char *const addresses[] = {
        "10.0.0.0",    "10.255.255.255", "100.64.0.1",      "172.16.0.0",        "172.31.255.255",
        "192.168.1.1", "fd00::1",        "::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::",
    };

    FOR_EACH_IN_ARRAY(address, addresses) {
        assert_int_equal(judge("*.test", "a.test", *address), REASON_PRIVATE_ADDRESS);
        assert_int_equal(judge("*.test a.test", "a.test", *address), NO_REASON);
        assert_int_equal(judge("*.test b.test", "a.test", *address), REASON_PRIVATE_ADDRESS);
    }
}

TEST(loopback_and_link_local_need_their_address_listed)
{
    static const char *const addresses[] = {
        "127.0.0.1", "127.9.9.9", "169.254.0.1", "169.254.255.254",    "::1",
        "fe80::1",   "febf::1",   "224.0.0.1",   "::ffff:169.254.0.1", "64:ff9b::169.254.0.1",
    };

    FOR_EACH_IN_ARRAY(address, addresses) {
        AUTO_FREE char *list = xformat("a.test %s", *address);

        assert_int_equal(judge("*.test a.test", "a.test", *address), REASON_LOCAL_ADDRESS);
        assert_int_equal(judge(list, "a.test", *address), NO_REASON);
    }
    assert_int_equal(judge("a.test 127.0.0.1:80", "a.test", "127.0.0.1"), REASON_LOCAL_ADDRESS);
    assert_int_equal(judge("a.test localhost", "a.test", "0.0.0.0"), REASON_LOCAL_ADDRESS);
    assert_int_equal(judge("a.test localhost", "a.test", "::"), REASON_LOCAL_ADDRESS);
}

TEST(localhost_is_its_two_addresses)
{
    assert_int_equal(judge("localhost:81", "127.0.0.1:81", "127.0.0.1"), NO_REASON);
    assert_int_equal(judge("localhost:81", "localhost:81", "::1"), NO_REASON);
    assert_int_equal(judge("localhost:81", "127.0.0.2:81", "127.0.0.2"), REASON_HOST_NOT_LISTED);
    assert_int_equal(judge("127.0.0.1:81", "localhost:81", "127.0.0.1"), NO_REASON);
    assert_int_equal(judge("127.0.0.1:81", "localhost:81", "::1"), REASON_LOCAL_ADDRESS);
}

RUN_TESTS(cmocka_unit_test(any_listed_name_may_be_public),
          cmocka_unit_test(only_an_exact_name_may_be_private),
          cmocka_unit_test(loopback_and_link_local_need_their_address_listed),
          cmocka_unit_test(localhost_is_its_two_addresses))
