#include "launcher/net/session.h"

#include <errno.h>
#include <inttypes.h>

#include "common/clock.h"
#include "launcher/net/http.h"

#define FIRST_BYTE_TIMEOUT_MS 60000
#define HEAD_TIMEOUT_MS 10000 /* from its first byte */

/* Appends a line with its end. -EMSGSIZE once the text outgrows a head. */
static int read_line(struct relay *relay, uint64_t deadline, struct buf *text)
{
    for (int error = 0; !error; error = relay_read(relay, deadline)) {
        struct span piece = relay_input(relay);
        const uint8_t *end = memchr(piece.data, '\n', piece.len);

        piece.len = end ? (size_t)(end + 1 - piece.data) : piece.len;
        buf_add(text, piece);
        relay_consume(relay, piece.len);
        if (text->len > MAX_HEAD_SIZE)
            return -EMSGSIZE;
        if (end)
            return 0;
    }
    return milliseconds_until(deadline) ? -EPIPE : -ETIMEDOUT;
}

static struct span line_from(const struct buf *text, size_t start)
{
    struct span rest = span_at(buf_str(text) + start, text->len - start), line;

    return http_take_line(&rest, &line) ? line : rest;
}

/* Reads up to an empty line, which is left out. */
static int read_fields(struct relay *relay, uint64_t deadline, struct buf *fields)
{
    for (;;) {
        size_t start = fields->len;
        int error = read_line(relay, deadline, fields);

        if (error)
            return error;
        if (!line_from(fields, start).len) {
            buf_truncate(fields, start);
            return 0;
        }
    }
}

static bool refuse(struct session *session, enum reason refusal, struct span target)
{
    session_deny(session, refusal, target);
    /* Without the target, which is the client's own text and could be anything. */
    return session_fail(session, refusal == REASON_OTHER_HOST ? 403 : 400, "refused: %s",
                        reason_text(refusal));
}

static int pass_trailers(struct relay *relay)
{
    AUTO_BUF struct buf fields = {0}, out = {0};
    int error = read_fields(relay, NEVER, &fields);
    struct span rest = buf_span(&fields);

    buf_add_str(&out, "0\r\n");
    for (struct span line; !error && http_take_line(&rest, &line);) {
        error = http_is_trailer(line) ? 0 : -EBADMSG;
        buf_add(&out, line);
        buf_add_str(&out, "\r\n");
    }
    buf_add_str(&out, "\r\n");
    return error ?: relay_write(relay, buf_span(&out));
}

/* Sets the size, which is 0 for the last chunk. */
static int pass_chunk(struct relay *relay, uint64_t *size)
{
    AUTO_BUF struct buf line = {0}, out = {0}, end = {0};
    int error = read_line(relay, NEVER, &line);

    if (error || !http_parse_chunk_size(line_from(&line, 0), size))
        return error ?: -EBADMSG;
    if (!*size)
        return pass_trailers(relay);
    buf_format(&out, "%" PRIx64 "\r\n", *size);
    error = relay_write(relay, buf_span(&out)) ?: relay_copy(relay, *size);
    error = error ?: read_line(relay, NEVER, &end);
    if (error || line_from(&end, 0).len)
        return error ?: -EBADMSG;
    return relay_write(relay, SPAN_LITERAL("\r\n"));
}

/* Returns whether another request may follow. */
static bool pass_request(struct session *session, const struct http_request *request)
{
    struct relay *relay = session->relay;
    AUTO_BUF struct buf head = {0};

    if ((relay->server < 0 || !endpoints_equal(&session->endpoint, &request->endpoint)) &&
        !link_open(session, &request->endpoint, false))
        return false;
    if (relay->server_has_ended)
        return false;
    http_add_head(&head, request,
                  session->upstream ? buf_str(&session->upstream->credentials) : NULL);
    session->received_before = relay->slot->received;
    int error = relay_write(relay, buf_span(&head)) ?: relay_copy(relay, request->length);

    for (uint64_t size = request->is_chunked; size && !error;)
        error = pass_chunk(relay, &size);
    if (error == -EBADMSG || error == -EMSGSIZE)
        return refuse(session,
                      error == -EMSGSIZE ? REASON_REQUEST_TOO_LONG : REASON_MALFORMED_REQUEST,
                      span_str(endpoint_text(&session->endpoint).text));
    return !error;
}

static bool inspect_request(struct session *session, const struct http_request *request)
{
    AUTO_BUF struct buf head = {0};

    http_add_head(&head, request, NULL);
    if (link_open(session, &request->endpoint, true))
        inspect_serve(session, buf_span(&head));
    return false;
}

/* Skips the empty lines that some clients leave after a body. */
static bool await_request(struct relay *relay)
{
    /* On a used connection, silence may be a client that reads a long answer. */
    uint64_t deadline = relay->server < 0 ? deadline_in(FIRST_BYTE_TIMEOUT_MS) : NEVER;

    do {
        while (span_starts(relay_input(relay), SPAN_LITERAL("\r")) ||
               span_starts(relay_input(relay), SPAN_LITERAL("\n")))
            relay_consume(relay, 1);
    } while (!relay_input(relay).len && relay_read(relay, deadline) == 0);
    return relay_input(relay).len > 0;
}

static bool fail_to_read(struct session *session, int error, struct span culprit)
{
    if (error == -EMSGSIZE)
        return refuse(session, REASON_REQUEST_TOO_LONG, culprit);
    return error == -ETIMEDOUT &&
           session_fail(session, 408, "the request's head took more than %d s",
                        HEAD_TIMEOUT_MS / 1000);
}

static bool check_listed(struct session *session, const struct endpoint *endpoint)
{
    struct endpoint_text name = endpoint_text(endpoint);

    if (host_rule_for(&session->proxy->hosts, endpoint))
        return true;
    session_deny(session, REASON_HOST_NOT_LISTED, span_str(name.text));
    return session_fail(session, 403, "%s is not allowed; --net %s would allow it", name.text,
                        name.text);
}

/* Returns whether another request may follow. */
static bool serve_request(struct session *session)
{
    uint64_t deadline = deadline_in(HEAD_TIMEOUT_MS);
    AUTO_BUF struct buf line = {0}, fields = {0};
    struct http_request request;

    if (!http_can_start(relay_input(session->relay).data[0]))
        return refuse(session, REASON_NOT_HTTP, SPAN_LITERAL("(not HTTP)"));
    int error = read_line(session->relay, deadline, &line);
    enum reason refusal = http_parse_line(line_from(&line, 0), &request);

    if (error)
        return fail_to_read(session, error, request.culprit);
    if (refusal)
        return refuse(session, refusal, request.culprit);
    if (!check_listed(session, &request.endpoint))
        return false;
    error = read_fields(session->relay, deadline, &fields);
    if (error)
        return fail_to_read(session, error, request.culprit);
    refusal = http_parse_fields(buf_span(&fields), &request);
    if (refusal)
        return refuse(session, refusal, request.culprit);
    if (!request.is_tunnel && held_inspects(&session->proxy->held, &request.endpoint))
        return inspect_request(session, &request);
    if (!request.is_tunnel)
        return pass_request(session, &request);
    tunnel_serve(session, &request.endpoint);
    return false;
}

void session_serve(struct session *session)
{
    while (await_request(session->relay) && serve_request(session))
        continue;
}
