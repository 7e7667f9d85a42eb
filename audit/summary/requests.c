#include "audit/summary/requests.h"

#include <inttypes.h>
#include <stdlib.h>

#define FIRST_FAILURE 400

static struct request_line *find_line(struct requests *requests, struct request_line line)
{
    struct span *texts[] = {&line.host.host, &line.method, &line.path, &line.credential};
    AUTO_BUF struct buf key = {0};

    buf_add_byte(&key, line.host.withheld);
    buf_add_be32(&key, line.host.port);
    FOR_EACH_IN_ARRAY(text, texts) {
        buf_add_be32(&key, (uint32_t)(*text)->len);
        buf_add(&key, **text);
    }
    const size_t *number = table_get(&requests->numbers, buf_span(&key));

    if (number || requests->lines.len == MAX_REQUEST_LINES)
        return number ? &requests->lines.at[*number] : NULL;
    FOR_EACH_IN_ARRAY(text, texts)
        **text = arena_span(&requests->memory, **text);
    table_set(&requests->numbers, buf_span(&key), requests->lines.len);
    VEC_PUSH(&requests->lines, line);
    return &requests->lines.at[requests->lines.len - 1];
}

struct request_line request_line_of(const struct event *event)
{
    static const Enclog__Text withheld = ENCLOG__TEXT__INIT;
    const Enclog__Text *text = event->text ?: &withheld;
    const Enclog__Request *request = event->body->request;

    return (struct request_line){
        {field_span(text->target), request->port, .withheld = !event->text},
        field_span(text->key),
        field_span(text->to),
        .credential = field_span(request->credential)};
}

void requests_add(struct requests *requests, const struct event *event)
{
    const Enclog__Request *request = event->body->request;
    struct request_line *line = find_line(requests, request_line_of(event));

    requests->total++;
    if (!line)
        return;
    line->count++;
    line->failed += !request->has_status || request->status >= FIRST_FAILURE;
}

void requests_free(struct requests *requests)
{
    free(requests->lines.at);
    table_free(&requests->numbers);
    arena_free(&requests->memory);
}

bool is_reading_request(const struct request_line *line)
{
    return span_is(line->method, "GET") || span_is(line->method, "HEAD");
}

void add_request_text(struct buf *out, const struct request_line *line)
{
    buf_add(out, line->method);
    buf_add_str(out, line->method.len ? " " : "");
    add_host_name(out, &line->host);
    buf_add(out, line->path);
    if (line->count > 1)
        buf_format(out, ", %" PRIu64 " times", line->count);
    if (line->failed && line->count > 1)
        buf_format(out, ", %" PRIu64 " failed", line->failed);
    else if (line->failed)
        buf_add_str(out, ", failed");
    if (line->credential.len)
        buf_add_str(out, ", with ");
    buf_add(out, line->credential);
}
