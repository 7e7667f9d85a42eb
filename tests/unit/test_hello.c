#include "launcher/net/hello.h"
#include "tests/unit/unit.h"

static void add_vector(struct buf *out, size_t width, struct span content)
{
    while (width--)
        buf_add_byte(out, (uint8_t)(content.len >> 8 * width));
    buf_add(out, content);
}

static void add_name_extension(struct buf *out, const char *name)
{
    AUTO_BUF struct buf entry = {0}, list = {0};

    buf_add_byte(&entry, 0);
    add_vector(&entry, 2, span_str(name));
    add_vector(&list, 2, buf_span(&entry));
    buf_add(out, SPAN_LITERAL("\0\0"));
    add_vector(out, 2, buf_span(&list));
}

/* Cut into records at random. Either name may be NULL. */
static void add_hello(struct buf *out, const char *name, const char *second)
{
    AUTO_BUF struct buf extensions = {0}, body = {0}, message = {0};

    buf_add(&extensions, SPAN_LITERAL("\0\x2b\0\3\2\3\4"));
    if (name)
        add_name_extension(&extensions, name);
    if (second)
        add_name_extension(&extensions, second);
    memset(buf_extend(&body, 34), 3, 34);
    buf_add(&body, SPAN_LITERAL("\0\0\2\x13\1\1\0"));
    add_vector(&body, 2, buf_span(&extensions));
    buf_add_byte(&message, 1);
    add_vector(&message, 3, buf_span(&body));
    for (size_t at = 0, len; at < message.len; at += len) {
        len = 1 + random_below(message.len - at);
        buf_add(out, SPAN_LITERAL("\x16\3\1"));
        add_vector(out, 2, span_at(message.data + at, len));
    }
}

static enum hello check(struct span stream)
{
    AUTO_BUF struct buf other = {0};
    struct host host;

    assert_true(host_parse(SPAN_LITERAL("a.test"), &host));
    return hello_check(stream, &host, &other);
}

TEST(the_name_is_found_however_the_hello_is_cut)
{
    static const struct {
        const char *name, *second;
        enum hello result;
    } rows[] = {
        {"A.test", NULL, HELLO_FINE},           {NULL, NULL, HELLO_FINE},
        {"b.test", NULL, HELLO_OTHER_NAME},     {"", NULL, HELLO_OTHER_NAME},
        {"a.test", "b.test", HELLO_OTHER_NAME}, {"b.test", "a.test", HELLO_OTHER_NAME},
    };

    for (size_t i = 0; i < 600; i++) {
        const typeof(rows[0]) *row = &rows[i % COUNT(rows)];
        AUTO_BUF struct buf stream = {0};

        add_hello(&stream, row->name, row->second);
        assert_int_equal(check(buf_span(&stream)), row->result);
        for (size_t len = 0; len < stream.len; len++)
            assert_int_equal(check(span_at(stream.data, len)), HELLO_INCOMPLETE);
    }
}

TEST(other_protocols_pass_and_odd_tls_does_not)
{
    assert_int_equal(check(SPAN_LITERAL("SSH-2.0-x\r\n")), HELLO_FINE);
    assert_int_equal(check(SPAN_LITERAL("\x15\3\1\0\2\1\0")), HELLO_MALFORMED);
    assert_int_equal(check(SPAN_LITERAL("\x16\3\1\0\0")), HELLO_MALFORMED);
    assert_int_equal(check(SPAN_LITERAL("\x16\3\1\0\4\2\0\0\0")), HELLO_MALFORMED);
}

/* Only damage that stops it being TLS, or a server name, lets it through. */
TEST(a_damaged_hello_for_another_name_rarely_passes)
{
    size_t fine = 0, malformed = 0;

    for (int i = 0; i < 20000; i++) {
        AUTO_BUF struct buf stream = {0};

        add_hello(&stream, "other.example", NULL);
        flip_random_bit(&stream);
        enum hello result = check(buf_span(&stream));

        fine += result == HELLO_FINE;
        malformed += result == HELLO_MALFORMED;
    }
    assert_true(fine < 1000 && malformed > 2000);
}

RUN_TESTS(cmocka_unit_test(the_name_is_found_however_the_hello_is_cut),
          cmocka_unit_test(other_protocols_pass_and_odd_tls_does_not),
          cmocka_unit_test(a_damaged_hello_for_another_name_rarely_passes))
