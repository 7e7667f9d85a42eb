#include "launcher/net/http.h"

#include <ctype.h>

/* They are for the proxy, or would turn the stream into one that it cannot read. */
static const char *const dropped_fields[] = {"host", "proxy-authorization", "proxy-connection",
                                             "upgrade"};

struct field {
    struct span name, value;
};

bool http_can_start(uint8_t byte)
{
    return isalpha(byte);
}

static bool is_token(struct span text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum(text.data[i]) && !span_has(SPAN_LITERAL("!#$%&'*+-.^_`|~"), text.data[i]))
            return false;
    return text.len > 0;
}

static bool has_control(struct span text)
{
    for (size_t i = 0; i < text.len; i++)
        if (iscntrl(text.data[i]) && text.data[i] != '\t')
            return true;
    return false;
}

bool http_take_line(struct span *text, struct span *line)
{
    if (!span_take_until(text, '\n', line))
        return false;
    line->len -= span_ends(*line, SPAN_LITERAL("\r"));
    return true;
}

/* Leaves the path and the query in the URL. */
static struct span take_authority(struct span *url)
{
    struct span authority = {0};
    size_t len = 0;

    while (len < url->len && !span_has(SPAN_LITERAL("/?#"), url->data[len]))
        len++;
    return span_take(url, len, &authority) ? authority : *url;
}

static bool take_http_scheme(struct span *url)
{
    struct span rest = *url, scheme;

    if (!span_take_until(&rest, ':', &scheme) || !span_skip(&rest, SPAN_LITERAL("//")))
        return false;
    *url = rest;
    return span_is_nocase(scheme, "http");
}

enum reason http_parse_line(struct span line, struct http_request *request)
{
    struct span url = {0};

    *request = (struct http_request){.culprit = line};
    if (!span_take_until(&line, ' ', &request->method) || !span_take_until(&line, ' ', &url))
        return REASON_NOT_HTTP;
    request->version = line;
    request->is_tunnel = span_is(request->method, "CONNECT");
    bool is_usable = request->is_tunnel || take_http_scheme(&url);

    /* A URL's path is none of the log's business, and may hold a token. */
    request->culprit = request->is_tunnel ? url : take_authority(&url);
    request->path = url;
    if (!is_usable || !is_token(request->method) ||
        !(span_is(line, "HTTP/1.1") || span_is(line, "HTTP/1.0")))
        return REASON_NOT_HTTP;
    if (!endpoint_parse(request->culprit, request->is_tunnel ? 0 : HTTP_PORT, &request->endpoint))
        return REASON_NOT_A_HOST;
    return has_control(url) || span_has(url, '\t') ? REASON_MALFORMED_REQUEST : NO_REASON;
}

static bool parse_field(struct span line, struct field *field)
{
    if (!span_has(line, ':') || !span_take_until(&line, ':', &field->name))
        return false;
    field->value = span_trim(line);
    return is_token(field->name) && !has_control(line);
}

static bool frames_body(const struct field *field)
{
    return span_is_nocase(field->name, "content-length") ||
           span_is_nocase(field->name, "transfer-encoding");
}

static bool read_framing(const struct field *field, struct http_request *request)
{
    if (span_is_nocase(field->name, "content-length"))
        return span_number(field->value, 10, &request->length) && request->length <= INT64_MAX;
    request->is_chunked = true;
    return span_is_nocase(field->value, "chunked") && span_is(request->version, "HTTP/1.1");
}

/* A server that is shared between sites goes by this field. */
static bool names_other_host(const struct field *field, const struct http_request *request)
{
    struct endpoint named;

    return span_is_nocase(field->name, "host") &&
           !(endpoint_parse(field->value, HTTP_PORT, &named) &&
             hosts_equal(&named.host, &request->endpoint.host));
}

enum reason http_parse_fields(struct span fields, struct http_request *request)
{
    size_t framings = 0;
    struct field field;

    request->fields = fields;
    for (struct span line; http_take_line(&fields, &line);) {
        if (!parse_field(line, &field) ||
            (frames_body(&field) && (framings++ || !read_framing(&field, request))))
            return REASON_MALFORMED_REQUEST;
        if (!request->is_tunnel && names_other_host(&field, request)) {
            request->culprit = field.value;
            return REASON_OTHER_HOST;
        }
    }
    return NO_REASON;
}

static bool is_dropped(const struct field *field)
{
    FOR_EACH_IN_ARRAY(name, dropped_fields)
        if (span_is_nocase(field->name, *name))
            return true;
    return false;
}

void http_add_head(struct buf *out, const struct http_request *request, const char *credentials)
{
    struct endpoint_text authority = endpoint_text(&request->endpoint);
    struct span fields = request->fields;
    struct field field;

    if (request->endpoint.port == HTTP_PORT)
        *strrchr(authority.text, ':') = '\0';
    buf_add(out, request->method);
    buf_format(out, " %s%s%s", credentials ? "http://" : "", credentials ? authority.text : "",
               span_starts(request->path, SPAN_LITERAL("/")) ? "" : "/");
    buf_add(out, request->path);
    buf_add_byte(out, ' ');
    buf_add(out, request->version);
    buf_format(out, "\r\nHost: %s\r\n%s", authority.text, credentials ? credentials : "");
    for (struct span line; http_take_line(&fields, &line);)
        if (parse_field(line, &field) && !is_dropped(&field))
            buf_format(out, "%.*s: %.*s\r\n", (int)field.name.len, field.name.data,
                       (int)field.value.len, field.value.data);
    buf_add_str(out, "\r\n");
}

bool http_parse_chunk_size(struct span line, uint64_t *size)
{
    struct span digits;

    return span_take_until(&line, ';', &digits) && span_number(span_trim(digits), 16, size) &&
           *size <= INT64_MAX;
}

bool http_is_trailer(struct span line)
{
    struct field field;

    return parse_field(line, &field) && !is_dropped(&field) && !frames_body(&field);
}
