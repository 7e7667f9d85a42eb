#include "launcher/net/http.h"

#include <ctype.h>

/* They are for the proxy, or would turn the stream into one that it cannot read. */
static const char *const dropped_fields[] = {"host", "proxy-authorization", "proxy-connection",
                                             "upgrade"};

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

static bool parse_field(struct span line, struct http_field *field)
{
    if (!span_has(line, ':') || !span_take_until(&line, ':', &field->name))
        return false;
    field->value = span_trim(line);
    return is_token(field->name) && !has_control(line);
}

static bool frames_body(const struct http_field *field)
{
    return span_is_nocase(field->name, "content-length") ||
           span_is_nocase(field->name, "transfer-encoding");
}

static bool read_framing(const struct http_field *field, struct http_request *request)
{
    if (span_is_nocase(field->name, "content-length"))
        return span_number(field->value, 10, &request->length) && request->length <= INT64_MAX;
    request->is_chunked = true;
    return span_is_nocase(field->value, "chunked") && span_is(request->version, "HTTP/1.1");
}

/* A server that is shared between sites goes by this field. */
static bool names_other_host(const struct http_field *field, const struct http_request *request)
{
    struct endpoint named;

    return span_is_nocase(field->name, "host") &&
           !(endpoint_parse(field->value, HTTP_PORT, &named) &&
             (hosts_equal(&named.host, &request->endpoint.host) ||
              (is_localhost(&named.host) && is_localhost(&request->endpoint.host))));
}

enum reason http_parse_fields(struct span fields, struct http_request *request)
{
    size_t framings = 0;
    struct http_field field;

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

bool http_take_head(struct span *text, struct span *head)
{
    for (struct span rest = *text, line; span_has(rest, '\n');) {
        *head = span_head(*text, text->len - rest.len);
        if (http_take_line(&rest, &line) && !line.len) {
            *text = rest;
            return true;
        }
    }
    return false;
}

bool http_take_field(struct span *fields, struct http_field *field)
{
    struct span line;

    return http_take_line(fields, &line) && parse_field(line, field);
}

bool http_field_is_among(const struct http_field *field, const char *names)
{
    for (struct span rest = span_str(names), name; span_take_word(&rest, &name);) {
        size_t i = 0;

        while (i < name.len && name.len == field->name.len &&
               name.data[i] == (field->name.data[i] == '_' ? '-' : tolower(field->name.data[i])))
            i++;
        if (i == name.len)
            return true;
    }
    return false;
}

void http_add_field(struct buf *out, struct http_field field)
{
    buf_format(out, "%.*s: %.*s\r\n", (int)field.name.len, field.name.data, (int)field.value.len,
               field.value.data);
}

enum reason http_parse_inner(struct span head, const struct endpoint *server,
                             struct http_request *request)
{
    *request = (struct http_request){.endpoint = *server};
    if (!http_take_line(&head, &request->version) ||
        !span_take_until(&request->version, ' ', &request->method) ||
        !span_take_until(&request->version, ' ', &request->path) || !is_token(request->method) ||
        !(span_is(request->version, "HTTP/1.1") || span_is(request->version, "HTTP/1.0"))) {
        request->method = request->path = span_head(head, 0); /* They could be anything. */
        return REASON_NOT_A_REQUEST;
    }
    if (request->method.len > MAX_METHOD_SIZE || has_control(request->path) ||
        span_has(request->path, '\t') || span_is_nocase(request->method, "CONNECT"))
        return REASON_MALFORMED_REQUEST;
    return http_parse_fields(head, request);
}

static bool read_answer_field(const struct http_field *field, struct http_answer *answer)
{
    struct http_request framing = {.version = SPAN_LITERAL("HTTP/1.1")};

    answer->is_encoded |= span_is_nocase(field->name, "content-encoding") && field->value.len &&
                          !span_is_nocase(field->value, "identity");
    if (!frames_body(field))
        return true;
    if (answer->is_chunked || answer->has_length || !read_framing(field, &framing))
        return false;
    answer->is_chunked = framing.is_chunked;
    answer->has_length = !framing.is_chunked;
    answer->length = framing.length;
    return true;
}

bool http_parse_answer(struct span head, struct http_answer *answer)
{
    struct span rest, digits;
    struct http_field field;
    uint64_t status;

    *answer = (struct http_answer){0};
    if (!http_take_line(&head, &answer->line) || has_control(answer->line))
        return false;
    rest = answer->line;
    if (!(span_skip(&rest, SPAN_LITERAL("HTTP/1.1 ")) ||
          span_skip(&rest, SPAN_LITERAL("HTTP/1.0 "))) ||
        !span_take_until(&rest, ' ', &digits) || digits.len != 3 ||
        !span_number(digits, 10, &status) || status < 100 || status == 101)
        return false;
    answer->status = (unsigned)status;
    for (answer->fields = head; head.len;)
        if (!http_take_field(&head, &field) || !read_answer_field(&field, answer))
            return false;
    return true;
}

static bool is_dropped(const struct http_field *field)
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
    struct http_field field;

    if (request->endpoint.port == HTTP_PORT)
        *strrchr(authority.text, ':') = '\0';
    buf_add(out, request->method);
    buf_format(out, " %s%s%s", credentials ? "http://" : "", credentials ? authority.text : "",
               span_starts(request->path, SPAN_LITERAL("/")) ? "" : "/");
    buf_add(out, request->path);
    buf_add_byte(out, ' ');
    buf_add(out, request->version);
    buf_format(out, "\r\nHost: %s\r\n%s", authority.text, credentials ? credentials : "");
    while (http_take_field(&fields, &field))
        if (!is_dropped(&field))
            http_add_field(out, field);
    buf_add_str(out, "\r\n");
}

void http_add_failure(struct buf *out, int status, const char *why)
{
    static const char prefix[] = "Enclos: ";

    buf_format(out,
               "HTTP/1.1 %d %s%s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
               "Connection: close\r\n\r\n%s%s\n",
               status, prefix, why, strlen(prefix) + strlen(why) + 1, prefix, why);
}

bool http_parse_chunk_size(struct span line, uint64_t *size)
{
    struct span digits;

    return span_take_until(&line, ';', &digits) && span_number(span_trim(digits), 16, size) &&
           *size <= INT64_MAX;
}

bool http_is_trailer(struct span line)
{
    struct http_field field;

    return parse_field(line, &field) && !is_dropped(&field) && !frames_body(&field);
}
