#include "launcher/net/body.h"

static struct body body_with(bool is_chunked, uint64_t length)
{
    return (struct body){is_chunked ? BODY_CHUNK_SIZE
                         : length   ? BODY_DATA
                                    : BODY_DONE,
                         is_chunked, .left = length};
}

struct body body_of_request(const struct http_request *request)
{
    return body_with(request->is_chunked, request->length);
}

struct body body_of_answer(const struct http_answer *answer, struct span method)
{
    if (span_is(method, "HEAD") || answer->status < 200 || answer->status == 204 ||
        answer->status == 304)
        return body_with(false, 0);
    if (answer->is_chunked || answer->has_length)
        return body_with(answer->is_chunked, answer->length);
    return (struct body){BODY_DATA, .ends_with_stream = true, .left = UINT64_MAX};
}

static void read_line(struct body *body, struct span line)
{
    if (body->state == BODY_CHUNK_END)
        body->state = line.len ? BODY_MALFORMED : BODY_CHUNK_SIZE;
    else if (body->state == BODY_TRAILERS)
        body->state = !line.len               ? BODY_DONE
                      : http_is_trailer(line) ? BODY_TRAILERS
                                              : BODY_MALFORMED;
    else if (http_parse_chunk_size(line, &body->left))
        body->state = body->left ? BODY_DATA : BODY_TRAILERS;
    else
        body->state = BODY_MALFORMED;
}

bool body_take(struct body *body, struct span *input, struct span *data)
{
    for (struct span line; body->state != BODY_DATA; read_line(body, line)) {
        bool has_line = span_has(span_head(*input, MAX_HEAD_SIZE), '\n');

        if (body->state != BODY_DONE && !has_line && input->len >= MAX_HEAD_SIZE)
            body->state = BODY_MALFORMED;
        if (body->state == BODY_DONE || body->state == BODY_MALFORMED || !has_line ||
            !http_take_line(input, &line))
            return false;
    }
    if (!input->len || !span_take(input, input->len < body->left ? input->len : body->left, data))
        return false;
    body->left -= data->len;
    if (!body->left)
        body->state = body->is_chunked ? BODY_CHUNK_END : BODY_DONE;
    return true;
}

void body_add(struct buf *out, const struct body *body, struct span data)
{
    if (body->is_chunked && data.len)
        buf_format(out, "%zx\r\n", data.len);
    buf_add(out, data);
    if (body->is_chunked)
        buf_format(out, "%s%s", data.len ? "\r\n" : "",
                   body->state == BODY_DONE ? "0\r\n\r\n" : "");
}
