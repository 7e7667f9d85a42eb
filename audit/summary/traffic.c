#include "audit/summary/traffic.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/diag.h"

/* The numbers are the signer's word, and a sum that wrapped round would hide an upload. */
static uint64_t sum(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static void count(struct host_traffic *line, const Enclog__Event *body)
{
    if (body->kind_case == ENCLOG__EVENT__KIND_CONNECT) {
        line->connections++;
        line->uncounted += body->connect->port != 0;
        return;
    }
    line->sent = sum(line->sent, body->disconnect->sent);
    line->received = sum(line->received, body->disconnect->received);
    line->uncounted -= line->uncounted && !body->disconnect->cut;
}

static struct host_traffic *find_line(struct traffic *traffic, struct host_traffic line)
{
    AUTO_BUF struct buf key = {0};

    buf_add_byte(&key, line.withheld);
    buf_add_be32(&key, line.port);
    buf_add(&key, line.host);
    const size_t *number = table_get(&traffic->numbers, buf_span(&key));

    if (number || traffic->hosts.len == MAX_HOSTS_KEPT)
        return number ? &traffic->hosts.at[*number] : NULL;
    line.host = arena_span(&traffic->memory, line.host);
    table_set(&traffic->numbers, buf_span(&key), traffic->hosts.len);
    VEC_PUSH(&traffic->hosts, line);
    return &traffic->hosts.at[traffic->hosts.len - 1];
}

void traffic_add(struct traffic *traffic, const struct event *event)
{
    const Enclog__Event *body = event->body;
    struct host_traffic *line = find_line(
        traffic,
        (struct host_traffic){
            .host = event->text ? field_span(event->text->target) : SPAN_LITERAL(""),
            .port = body->kind_case == ENCLOG__EVENT__KIND_CONNECT ? body->connect->port
                                                                   : body->disconnect->port,
            .withheld = !event->text,
        });

    count(&traffic->total, body);
    if (line)
        count(line, body);
}

static void add_up(struct host_traffic *line, const struct host_traffic *more)
{
    line->connections += more->connections;
    line->uncounted += more->uncounted;
    line->sent = sum(line->sent, more->sent);
    line->received = sum(line->received, more->received);
}

void traffic_merge(struct traffic *traffic, const struct traffic *other)
{
    add_up(&traffic->total, &other->total);
    FOR_EACH(more, &other->hosts) {
        struct host_traffic *line = find_line(
            traffic, (struct host_traffic){more->host, more->port, .withheld = more->withheld});

        if (line)
            add_up(line, more);
    }
}

void traffic_free(struct traffic *traffic)
{
    free(traffic->hosts.at);
    table_free(&traffic->numbers);
    arena_free(&traffic->memory);
}

static int by_upload(const void *first, const void *second)
{
    const struct host_traffic *a = first, *b = second;

    if (a->sent != b->sent)
        return a->sent > b->sent ? -1 : 1;
    return span_compare(a->host, b->host) ?: (int)a->port - (int)b->port;
}

struct host_traffic *traffic_rank(const struct traffic *traffic)
{
    struct host_traffic *lines = xmemdup(traffic->hosts.at, traffic->hosts.len * sizeof(*lines));

    qsort(lines, traffic->hosts.len, sizeof(*lines), by_upload);
    return lines;
}

void add_host_name(struct buf *out, const struct host_traffic *line)
{
    bool has_brackets = line->port && span_has(line->host, ':');

    buf_add_str(out, has_brackets ? "[" : "");
    buf_add(out, line->withheld ? SPAN_LITERAL(WITHHELD_TEXT) : line->host);
    if (line->port)
        buf_format(out, "%s:%u", has_brackets ? "]" : "", line->port);
}

void add_traffic_text(struct buf *out, const struct host_traffic *line)
{
    buf_format(out, "%" PRIu64 " connection%s", line->connections, plural(line->connections));
    if (!line->port && !line->sent && !line->received && !line->uncounted)
        return;
    buf_add_str(out, line->uncounted ? ", at least " : ", ");
    buf_add_size(out, line->sent);
    buf_add_str(out, " sent, ");
    buf_add_size(out, line->received);
    buf_add_str(out, is_large_upload(line) ? " received (LARGE UPLOAD)" : " received");
}
