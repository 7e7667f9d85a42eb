#include "tests/unit/unit.h"

#include "audit/message.h"

/* time 5, pid 7, deny { op READ, reason "r", program 0 } */
#define DENY "\x08\x05\x10\x07\x32\x07\x08\x01\x12\x01r\x18\x00"

static bool decodes(struct span bytes)
{
    struct arena arena = {0};
    bool decoded = message_decode(&enclog__event__descriptor, bytes, &arena) != NULL;

    arena_free(&arena);
    return decoded;
}

TEST(what_protobuf_tolerates_is_refused)
{
    const struct span loose[] = {
        SPAN_LITERAL("\x08\x05\x08\x05"),                             /* a field twice */
        SPAN_LITERAL("\x10\x07\x08\x05"),                             /* out of order */
        SPAN_LITERAL("\x08\x85\x00"),                                 /* a padded value */
        SPAN_LITERAL("\x88\x00\x05"),                                 /* a padded tag */
        SPAN_LITERAL("\x08\x05\x10\x80\x80\x80\x80\x10"),             /* a pid of 33 bits */
        SPAN_LITERAL("\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"), /* a time of 65 */
        SPAN_LITERAL("\x08\x05\x78\x01"),                             /* an unknown field */
        SPAN_LITERAL("\x08\x05\x32\x04\x08\x63\x12\x00"),             /* an unknown op */
        SPAN_LITERAL("\x08\x05\x2a\x04\x08\x00\x10\x09"),             /* both status and signal */
        SPAN_LITERAL("\x08\x05\x2a\x02\x08\x00\x32\x04\x08\x01\x12\x00"), /* two kinds */
        SPAN_LITERAL("\x10\x07"),                                         /* no time */
    };

    assert_true(decodes(SPAN_LITERAL(DENY)));
    assert_true(decodes(SPAN_LITERAL("\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")));
    FOR_EACH_IN_ARRAY(bytes, loose)
        assert_false(decodes(*bytes));
}

TEST(whatever_decodes_has_no_other_encoding)
{
    size_t accepted = 0;

    for (int round = 0; round < 100000; round++) {
        AUTO_BUF struct buf bytes = {0}, again = {0};
        struct arena arena = {0};

        buf_add(&bytes, SPAN_LITERAL(DENY));
        for (size_t left = random_below(3); left; left--)
            buf_add_byte(&bytes, (uint8_t)random_below(64));
        for (size_t left = 1 + random_below(3); left; left--)
            flip_random_bit(&bytes);
        const Enclog__Event *event =
            message_decode(&enclog__event__descriptor, buf_span(&bytes), &arena);

        if (event) {
            accepted++;
            message_encode(&again, &event->base);
            assert_true(span_equal(buf_span(&again), buf_span(&bytes)));
        }
        arena_free(&arena);
    }
    assert_true(accepted > 1000);
}

RUN_TESTS(cmocka_unit_test(what_protobuf_tolerates_is_refused),
          cmocka_unit_test(whatever_decodes_has_no_other_encoding))
