/*
 * A client's stream to the proxy. The real session.c reads it. This file stands in for relay.c and
 * link.c, so no socket is opened and no name is looked up.
 */
#include "launcher/net/session.h"
#include "tests/fuzz/fuzz.h"

struct exchange {
    struct buf requests, tunnelled; /* what servers get */
    size_t links, refusals;
};

static struct {
    struct span input, to_come;
    size_t piece;
    bool is_tunnel;
    struct exchange *exchange;
} wire;

struct span relay_input(const struct relay *relay)
{
    (void)relay;
    return wire.input;
}

void relay_consume(struct relay *relay, size_t len)
{
    (void)relay;
    REQUIRE(span_take(&wire.input, len, &(struct span){0}));
}

int relay_read(struct relay *relay, uint64_t deadline)
{
    size_t len = wire.piece < wire.to_come.len ? wire.piece : wire.to_come.len;

    (void)relay;
    (void)deadline;
    REQUIRE(span_take(&wire.to_come, len, &(struct span){0}));
    wire.input.len += len;
    return len ? 0 : -EPIPE;
}

int relay_write(struct relay *relay, struct span bytes)
{
    REQUIRE(relay->server >= 0 && !wire.exchange->refusals);
    buf_add(wire.is_tunnel ? &wire.exchange->tunnelled : &wire.exchange->requests, bytes);
    return 0;
}

int relay_copy(struct relay *relay, uint64_t len)
{
    int error = 0;

    while (len && !error) {
        struct span piece = span_at(wire.input.data, wire.input.len < len ? wire.input.len : len);

        error = piece.len ? relay_write(relay, piece) : relay_read(relay, 0);
        relay_consume(relay, piece.len);
        len -= piece.len;
    }
    return error;
}

void relay_answer(struct relay *relay, struct span text)
{
    (void)relay;
    (void)text;
}

/* Through an upstream proxy, so that what is passed on is again a stream for a proxy. */
bool link_open(struct session *session, const struct endpoint *endpoint, bool is_tunnel)
{
    static const struct upstream upstream;
    const char *name = endpoint->host.text;

    REQUIRE(strcmp(name, "example.org") == 0 || strcmp(name, "::1") == 0 ||
            span_ends(span_str(name), SPAN_LITERAL(".example.net")));
    REQUIRE(endpoint->port == HTTP_PORT || endpoint->port == HTTPS_PORT);
    session->endpoint = *endpoint;
    session->upstream = &upstream;
    session->relay->server = 0;
    wire.is_tunnel = is_tunnel;
    wire.exchange->links++;
    return true;
}

/* This proxy inspects no host. The target `request` covers that. */
void inspect_serve(struct session *session, struct span head)
{
    REQUIRE(!session && !head.len);
}

void link_drop(struct session *session)
{
    session->relay->server = -1;
}

void session_deny(struct session *session, enum reason refusal, struct span target)
{
    AUTO_BUF struct buf logged = {0};

    (void)session;
    buf_add(&logged, target); /* so that the sanitizer sees where it points */
    REQUIRE(refusal >= FIRST_PROXY_REASON && refusal < REASON_COUNT);
    wire.exchange->refusals++;
}

bool session_fail(struct session *session, int status, const char *format, ...)
{
    AUTO_BUF struct buf why = {0};
    va_list args;

    va_start(args, format);
    buf_vformat(&why, format, args);
    va_end(args);
    /* No refusal without a record, and no client's text that could end the status line. */
    REQUIRE(status >= 400 && wire.exchange->refusals == 1 && is_inert(buf_span(&why), ""));
    link_drop(session);
    return false;
}

static const struct proxy *listing_proxy(void)
{
    static const char *const listed[] = {"example.org", "example.org:80", "*.example.net:80",
                                         "[::1]:80"};
    static struct proxy proxy;

    while (proxy.hosts.len < COUNT(listed)) {
        struct host_rule rule = {.origin = "f"};

        REQUIRE(pattern_parse(span_str(listed[proxy.hosts.len]), &rule.pattern));
        VEC_PUSH(&proxy.hosts, rule);
    }
    return &proxy;
}

static void serve(struct exchange *exchange, struct span stream, size_t piece)
{
    static struct slot slot;
    static struct relay relay;

    relay.slot = &slot;
    relay.server = -1;
    wire = (__typeof__(wire)){span_at(stream.data, 0), stream, piece, .exchange = exchange};
    session_serve(&(struct session){.proxy = listing_proxy(), .relay = &relay});
    wire.exchange = NULL;
}

static bool are_equal(const struct buf *a, const struct buf *b)
{
    return span_equal(buf_span(a), buf_span(b));
}

bool fuzz(struct span input)
{
    struct exchange all[3] = {0}, *whole = &all[0], *slow = &all[1], *next = &all[2];

    serve(whole, input, SIZE_MAX);
    serve(slow, input, 1 + input.len % 7);
    REQUIRE(are_equal(&whole->requests, &slow->requests) && whole->refusals == slow->refusals);
    REQUIRE(are_equal(&whole->tunnelled, &slow->tunnelled));
    /* No smuggling: a second proxy finds the same requests in what the first passed on. */
    serve(next, span_at(buf_str(&whole->requests), whole->requests.len), SIZE_MAX);
    REQUIRE(are_equal(&whole->requests, &next->requests) && !next->refusals);
    FOR_EACH_IN_ARRAY(exchange, all) {
        buf_free(&exchange->requests);
        buf_free(&exchange->tunnelled);
    }
    return whole->links && !whole->refusals;
}
