#include "launcher/net/http.h"
#include "tests/unit/unit.h"

static enum reason parse(struct span head, struct http_request *request)
{
    struct span line;

    assert_true(http_take_line(&head, &line));
    return http_parse_line(line, request) ?: http_parse_fields(head, request);
}

TEST(what_a_server_could_misread_is_refused)
{
    static const struct {
        const char *head;
        enum reason refusal;
    } rows[] = {
        {"GET / HTTP/1.1", REASON_NOT_HTTP},
        {"GET https://a/ HTTP/1.1", REASON_NOT_HTTP},
        {"GET http://a/ x HTTP/1.1", REASON_NOT_HTTP},
        {"PRI * HTTP/2.0", REASON_NOT_HTTP},
        {"CONNECT a HTTP/1.1", REASON_NOT_A_HOST},
        {"GET http://a@b/ HTTP/1.1", REASON_NOT_A_HOST},
        {"GET http://a/\rb HTTP/1.1", REASON_MALFORMED_REQUEST},
        {"GET http://a/ HTTP/1.1\nHost: a\nhost: b", REASON_OTHER_HOST},
        {"GET http://a/ HTTP/1.1\nHost : b", REASON_MALFORMED_REQUEST},
        {"GET http://a/ HTTP/1.1\nA: b\n Host: b", REASON_MALFORMED_REQUEST},
        {"GET http://a/ HTTP/1.1\nA: b\rHost: b", REASON_MALFORMED_REQUEST},
        {"PUT http://a/ HTTP/1.1\nContent-Length: 1\nContent-Length: 1", REASON_MALFORMED_REQUEST},
        {"PUT http://a/ HTTP/1.1\nContent-Length: +1", REASON_MALFORMED_REQUEST},
        {"PUT http://a/ HTTP/1.1\nContent-Length: 18446744073709551617", REASON_MALFORMED_REQUEST},
        {"PUT http://a/ HTTP/1.1\nTransfer-Encoding: gzip, chunked", REASON_MALFORMED_REQUEST},
        {"PUT http://a/ HTTP/1.0\nTransfer-Encoding: chunked", REASON_MALFORMED_REQUEST},
        {"PUT HTTP://A.:80 HTTP/1.1\nHost: a\nTransfer-Encoding:\tChunked ", NO_REASON},
    };
    struct http_request request;

    FOR_EACH_IN_ARRAY(row, rows)
        if (parse(span_str(row->head), &request) != row->refusal)
            fail_msg("wrong answer for '%s'", row->head);
}

TEST(chunks_and_trailers_are_read_strictly)
{
    uint64_t size;

    assert_true(http_parse_chunk_size(SPAN_LITERAL("1F;a=b"), &size));
    assert_int_equal(size, 31);
    assert_false(http_parse_chunk_size(SPAN_LITERAL("0x1"), &size));
    assert_false(http_parse_chunk_size(SPAN_LITERAL(";a"), &size));
    assert_false(http_parse_chunk_size(SPAN_LITERAL("10000000000000001"), &size));
    assert_true(http_is_trailer(SPAN_LITERAL("Digest: x")));
    assert_false(http_is_trailer(SPAN_LITERAL("Host: b")));
    assert_false(http_is_trailer(SPAN_LITERAL("GET / HTTP/1.1")));
}

static void assert_lines_are_clean(struct span head)
{
    for (size_t i = 0; i + 1 < head.len; i++) {
        assert_int_equal(head.data[i] == '\r', head.data[i + 1] == '\n');
        assert_int_not_equal(head.data[i], '\0');
    }
    assert_ptr_equal(memmem(head.data, head.len, "\r\n\r\n", 4), head.data + head.len - 4);
}

TEST(a_damaged_head_is_refused_or_passed_on_with_the_same_meaning)
{
    size_t passed = 0;

    for (int i = 0; i < 50000; i++) {
        AUTO_BUF struct buf head = {0}, out = {0};
        struct http_request request, again;

        buf_add_str(&head, "PUT http://a.test:81/x?y HTTP/1.1\r\nHost: a.test:81\r\n"
                           "Content-Length: 12\r\nUpgrade: h2c\r\nAccept: */*\r\n");
        flip_random_bit(&head);
        head.data[random_below(head.len)] = (uint8_t)PICK("\r\n\t :a1");
        if (parse(buf_span(&head), &request))
            continue;
        http_add_head(&out, &request, "");
        assert_lines_are_clean(buf_span(&out));
        assert_null(strcasestr(buf_str(&out), "\nupgrade:"));
        assert_int_equal(parse(span_at(out.data, out.len - 2), &again), NO_REASON);
        assert_true(endpoints_equal(&request.endpoint, &again.endpoint));
        assert_int_equal(request.length, again.length);
        passed++;
    }
    assert_true(passed > 1000);
}

RUN_TESTS(cmocka_unit_test(what_a_server_could_misread_is_refused),
          cmocka_unit_test(chunks_and_trailers_are_read_strictly),
          cmocka_unit_test(a_damaged_head_is_refused_or_passed_on_with_the_same_meaning))
