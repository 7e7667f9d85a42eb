#include "common/address.h"
#include "launcher/net/dns.h"
#include "tests/unit/unit.h"

#define HEADER "\x12\x34\1\0\0\1\0\0\0\0\0\0"

static void add_query(struct buf *out, const size_t *labels, size_t count)
{
    buf_add(out, SPAN_LITERAL(HEADER));
    for (size_t i = 0; i < count; i++) {
        buf_add_byte(out, (uint8_t)labels[i]);
        memset(buf_extend(out, labels[i]), 'a', labels[i]);
    }
    buf_add(out, SPAN_LITERAL("\0\0\1\0\1"));
}

TEST(a_reply_repeats_the_question_and_adds_the_address)
{
    struct in6_addr address = loopback_address(AF_INET);
    AUTO_BUF struct buf reply = {0};
    struct dns_query query;

    assert_true(dns_parse_query(SPAN_LITERAL(HEADER "\1x\4Test\0\0\1\0\1options"), &query));
    assert_span_is(span_at(query.name, query.name_len), "x.Test");
    dns_add_reply(&reply, &query, DNS_FOUND, &address);
    assert_true(span_equal(buf_span(&reply),
                           SPAN_LITERAL("\0\x28\x12\x34\x81\x80\0\1\0\1\0\0\0\0\1x\4Test\0\0\1\0\1"
                                        "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\x7f\0\0\1")));
}

TEST(names_and_labels_end_at_their_limits)
{
    static const size_t names[][4] = {{63, 63, 63, 61}, {63, 63, 63, 62}, {64, 1, 1, 1}};

    FOR_EACH_IN_ARRAY(labels, names) {
        AUTO_BUF struct buf message = {0};
        struct dns_query query;

        add_query(&message, *labels, COUNT(*labels));
        assert_int_equal(dns_parse_query(buf_span(&message), &query), labels == names);
    }
}

TEST(a_damaged_query_is_refused_or_has_a_question_that_stands_alone)
{
    for (int round = 0; round < 50000; round++) {
        size_t labels[] = {1 + random_below(66), 1 + random_below(66), 1 + random_below(66),
                           1 + random_below(66), 1 + random_below(9)};
        AUTO_BUF struct buf message = {0}, alone = {0};
        struct dns_query query, again;

        add_query(&message, labels, random_below(COUNT(labels) + 1));
        for (size_t flips = random_below(4); flips; flips--)
            flip_random_bit(&message);
        if (!random_below(4))
            buf_truncate(&message, random_below(message.len));
        if (!dns_parse_query(buf_span(&message), &query))
            continue;
        assert_in_range(query.name_len, 0, MAX_DNS_NAME - 2);
        assert_int_equal(query.question.len, query.name_len + (query.name_len ? 6 : 5));
        buf_add(&alone, query.header);
        buf_add(&alone, query.question);
        assert_true(dns_parse_query(buf_span(&alone), &again));
        assert_memory_equal(query.name, again.name, sizeof(query.name));
        assert_false(dns_parse_query(span_at(alone.data, alone.len - 1), &again));
    }
}

RUN_TESTS(cmocka_unit_test(a_reply_repeats_the_question_and_adds_the_address),
          cmocka_unit_test(names_and_labels_end_at_their_limits),
          cmocka_unit_test(a_damaged_query_is_refused_or_has_a_question_that_stands_alone))
