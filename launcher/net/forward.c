/* A request and its answer flow at the same time, each as fast as the other side takes it. */
#include <poll.h>

#include "common/clock.h"
#include "launcher/net/inspect.h"

struct flow {
    struct exchange *exchange;
    struct stream *client, *server;
    struct body up, down;
    bool has_answer, is_over;
    struct buf data, framed; /* kept for their memory */
};

static void take_data(struct flow *flow, struct stream *from, struct body *body,
                      struct echo_mask *mask)
{
    struct span input = stream_input(from), data;

    buf_truncate(&flow->data, 0);
    while (body_take(body, &input, &data))
        echo_mask_feed(mask, data, false, &flow->data);
    stream_keep(from, input);
}

static void pass_data(struct flow *flow, const struct body *body, struct stream *to)
{
    buf_truncate(&flow->framed, 0);
    body_add(&flow->framed, body, buf_span(&flow->data));
    stream_write(to, buf_span(&flow->framed));
}

/* Once the client has a head, the only way to tell it of a failure is to reset the connection. */
static void cut_off(struct flow *flow)
{
    flow->exchange->on->session->relay->server_has_failed = flow->has_answer;
    flow->is_over = true;
}

static void pass_up(struct flow *flow)
{
    struct echo_mask none = {0};

    if (flow->up.state == BODY_DONE || stream_is_full(flow->server))
        return;
    take_data(flow, flow->client, &flow->up, &none);
    echo_mask_free(&none);
    pass_data(flow, &flow->up, flow->server);
    if (flow->up.state == BODY_MALFORMED) {
        flow->client->is_deaf |= flow->has_answer;
        exchange_refuse(flow->exchange, REASON_MALFORMED_REQUEST);
        cut_off(flow);
    }
}

/* A cookie would be a credential in the run's hands, and no other protocol is on offer. */
static void pass_head(struct flow *flow, const struct http_answer *answer)
{
    struct exchange *self = flow->exchange;
    bool keeps_cookies = !is_exclusive(&self->screening, &self->request.endpoint);
    AUTO_BUF struct buf head = {0}, masked = {0};
    struct span fields = answer->fields;

    buf_add(&head, answer->line);
    buf_add_str(&head, "\r\n");
    for (struct http_field field; http_take_field(&fields, &field);)
        if (!http_field_is_among(&field, "alt-svc trailer") &&
            (keeps_cookies || !http_field_is_among(&field, "set-cookie")) &&
            !(self->on->is_single && http_field_is_among(&field, "connection keep-alive")))
            http_add_field(&head, field);
    buf_add_str(&head, self->on->is_single ? "Connection: close\r\n\r\n" : "\r\n");
    echo_mask_feed(&self->screening.mask, buf_span(&head), true, &masked);
    stream_write(flow->client, buf_span(&masked));
}

static bool begin_answer(struct flow *flow, const struct http_answer *answer)
{
    struct exchange *self = flow->exchange;

    flow->down = body_of_answer(answer, self->request.method);
    if (answer->status >= 200)
        exchange_report_status(self, answer->status);
    if (answer->status == 401)
        renew_note_refusal(self);
    if (answer->is_encoded && flow->down.state != BODY_DONE && self->screening.mask.values.len)
        return exchange_refuse(self, REASON_ANSWER_COMPRESSED);
    pass_head(flow, answer);
    flow->has_answer = answer->status >= 200;
    return true;
}

/* Returns whether it passed one on, which may be an interim one such as "100 Continue". */
static bool take_head(struct flow *flow)
{
    struct span input = stream_input(flow->server), head;
    struct http_answer answer;
    bool is_whole = http_take_head(&input, &head);

    if (is_whole && head.len <= MAX_HEAD_SIZE && http_parse_answer(head, &answer)) {
        stream_keep(flow->server, input);
        flow->is_over = !begin_answer(flow, &answer);
        return !flow->is_over;
    }
    if (is_whole || input.len > MAX_HEAD_SIZE || flow->server->has_ended)
        flow->is_over = !exchange_fail_on_answer(flow->exchange);
    return false;
}

static void pass_down(struct flow *flow)
{
    struct echo_mask *mask = &flow->exchange->screening.mask;

    while (!flow->has_answer && !stream_is_full(flow->client) && take_head(flow))
        continue;
    if (!flow->has_answer || stream_is_full(flow->client))
        return;
    take_data(flow, flow->server, &flow->down, mask);
    if (flow->down.ends_with_stream && flow->server->has_ended && !flow->server->problem)
        flow->down.state = BODY_DONE;
    if (flow->down.state == BODY_DONE)
        echo_mask_feed(mask, SPAN_LITERAL(""), true, &flow->data);
    pass_data(flow, &flow->down, flow->client);
    if (flow->down.state == BODY_DONE)
        flow->is_over = true;
    else if (flow->down.state == BODY_MALFORMED || flow->server->has_ended)
        cut_off(flow);
}

/* Without TLS, a client that has sent all may still be reading, unless the run is over. */
static bool await_progress(struct flow *flow)
{
    struct pollfd ending = {flow->exchange->on->session->proxy->ending, .events = POLLIN};
    bool is_delivered = flow->client->has_ended && !stream_unsent(flow->server);

    if (is_delivered && flow->up.state != BODY_DONE)
        return false;
    if (flow->client->is_deaf || (is_delivered && (flow->client->tls || poll(&ending, 1, 0) > 0)))
        return false;
    return streams_wait(flow->client, flow->server, is_delivered ? ending.fd : -1, NEVER);
}

bool exchange_forward(struct exchange *self)
{
    struct flow flow = {self, &self->on->client, &self->on->server,
                        .up = body_of_request(&self->request)};

    exchange_report_request(self);
    stream_write(flow.server, buf_span(&self->screening.head));
    do {
        pass_up(&flow);
        if (!flow.is_over)
            pass_down(&flow);
    } while (!flow.is_over && await_progress(&flow));
    buf_free(&flow.data);
    buf_free(&flow.framed);
    return flow.has_answer && flow.down.state == BODY_DONE && !flow.down.ends_with_stream &&
           flow.up.state == BODY_DONE;
}
