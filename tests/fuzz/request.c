/* What the proxy reads of a host with a held credential: a request, an answer, or a renewal. */
#include "launcher/held/login_store.h"
#include "launcher/held/tokens.h"
#include "launcher/net/body.h"
#include "launcher/net/grant_form.h"
#include "launcher/net/screen.h"
#include "launcher/policy/request_rule.h"
#include "tests/fuzz/fuzz.h"

/* An input with a part of the first is passed over. */
#define VALUE "held~value"
#define STAND_IN STAND_IN_PREFIX "K"

static struct endpoint server(void)
{
    struct endpoint endpoint;

    REQUIRE(endpoint_parse(SPAN_LITERAL("a.test"), HTTPS_PORT, &endpoint));
    return endpoint;
}

/* Returns the state in which the body ends. */
static unsigned read_body(struct body body, struct span stream, size_t piece, struct buf *out)
{
    struct span input = span_head(stream, 0), data;

    for (size_t left = stream.len, more = 1; more; left -= more) {
        while (body_take(&body, &input, &data))
            buf_add(out, data);
        more = piece < left ? piece : left;
        input.len += more;
    }
    return body.state;
}

/* It does not depend on how it arrives, and reads the same once it is framed anew. */
static bool check_body(struct body body, struct span stream)
{
    AUTO_BUF struct buf whole = {0}, slow = {0}, framed = {0}, again = {0};
    unsigned state = read_body(body, stream, SIZE_MAX, &whole);

    REQUIRE(read_body(body, stream, 1 + stream.len % 5, &slow) == state);
    REQUIRE(span_equal(buf_span(&whole), buf_span(&slow)));
    if (state != BODY_DONE)
        return body.ends_with_stream;
    body_add(&framed, &(struct body){BODY_DONE, .is_chunked = body.is_chunked}, buf_span(&whole));
    REQUIRE(read_body(body, span_at(buf_str(&framed), framed.len), SIZE_MAX, &again) == BODY_DONE);
    REQUIRE(span_equal(buf_span(&whole), buf_span(&again)));
    return true;
}

static void check_passed_on(const struct screening *screening, const struct http_request *request)
{
    struct span text = buf_span(&screening->head), head;
    struct endpoint host = server();
    AUTO_BUF struct buf decoded = {0};
    struct http_request next;

    REQUIRE(http_take_head(&text, &head) && !text.len && !http_parse_inner(head, &host, &next));
    REQUIRE(next.length == request->length && next.is_chunked == request->is_chunked);
    REQUIRE(span_is(next.method, "POST") && !span_contains(next.path, SPAN_LITERAL(VALUE)));
    add_percent_decoded(&decoded,
                        span_head(next.path, strcspn((const char *)next.path.data, "? ")));
    REQUIRE(span_starts(buf_span(&decoded), SPAN_LITERAL("/v1/")));
    REQUIRE(!strstr(buf_str(&decoded), "/../") &&
            !span_ends(buf_span(&decoded), SPAN_LITERAL("/..")));
    for (struct http_field field; http_take_field(&next.fields, &field);) {
        bool has_value = span_contains(field.value, SPAN_LITERAL(VALUE));

        REQUIRE(!has_value || !http_field_is_among(&field, "host user-agent referer"));
        REQUIRE(!http_field_is_among(&field, "x-api-key") || !field.value.len || screening->used);
    }
}

static bool check_request(struct span head, struct span rest)
{
    struct endpoint host = server();
    struct credential credential = {"K", VALUE, STAND_IN, {&host, .len = 1}, .exclusive = 1};
    struct request_limit limit = {host, .rule = "POST /v1/*"};
    struct held held = {.limits = {&limit, .len = 1}};
    struct screening screening = {&held, .is_encrypted = true, .is_private = true};
    struct http_request request;

    VEC_PUSH(&screening.usable, (struct usable){&credential, VALUE});
    bool is_good =
        !http_parse_inner(head, &host, &request) && !screen_request(&screening, &request);

    if (is_good)
        check_passed_on(&screening, &request);
    screening_free(&screening);
    return is_good && check_body(body_of_request(&request), rest);
}

static void check_mask(struct span input)
{
    AUTO_BUF struct buf text = {0}, out = {0};
    struct echo_mask mask = {0};
    struct span piece;

    buf_add(&text, input);
    buf_add_str(&text, VALUE);
    buf_add(&text, input);
    echo_mask_add(&mask, VALUE);
    for (struct span rest = buf_span(&text); rest.len;) {
        REQUIRE(span_take(&rest, span_head(rest, 1 + input.len % 13).len, &piece));
        echo_mask_feed(&mask, piece, !rest.len, &out);
    }
    REQUIRE(out.len == text.len && !span_contains(buf_span(&out), SPAN_LITERAL(VALUE)));
    REQUIRE(span_starts(buf_span(&out), input) && span_ends(buf_span(&out), input));
    echo_mask_free(&mask);
}

static bool check_renewal(struct span body)
{
    struct credential login = {"S/f", .fields = {[FIELD_ACCESS] = "a.t", [FIELD_REFRESH] = "a.r"}};
    AUTO_JSON json_t *answer = login_parse(body), *file = json_pack("{s:{}}", "a");
    struct grant_form form, again;
    AUTO_BUF struct buf sent = {0};
    bool is_good = grant_form_parse(body, STAND_IN, &form);

    grant_form_add(&sent, &form, VALUE);
    REQUIRE(grant_form_parse(buf_span(&sent), VALUE, &again) &&
            json_equal(form.members, again.members));
    grant_form_free(&form);
    grant_form_free(&again);
    if (!tokens_renew(file, &login, answer, 0))
        return is_good;
    REQUIRE(is_stand_in(json_string_value(json_object_get(answer, "access_token"))));
    return true;
}

bool fuzz(struct span input)
{
    struct span rest = input, head;
    struct http_answer answer;

    if (span_contains(input, SPAN_LITERAL("value")) || span_contains(input, SPAN_LITERAL("held~")))
        return false;
    check_mask(input);
    if (!http_take_head(&rest, &head))
        return check_renewal(input);
    if (http_parse_answer(head, &answer))
        return check_body(body_of_answer(&answer, SPAN_LITERAL("GET")), rest);
    return check_request(head, rest);
}
