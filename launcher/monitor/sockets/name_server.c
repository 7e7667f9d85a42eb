#include "launcher/monitor/sockets/name_server.h"

#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/utsname.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/path.h"
#include "launcher/monitor/sockets/aliases.h"
#include "launcher/monitor/sockets/proxy_listener.h"
#include "launcher/net/dns.h"

#define IDLE_SECONDS 10
#define REPEAT_MS 3000 /* longer than the timeout in the run's resolv.conf */
#define REFUSALS_KEPT 32

struct refused_lookup {
    pid_t pid;
    enum reason reason;
    uint64_t repeats_until;
    size_t name_len;
    char name[MAX_DNS_NAME];
};

struct name_server {
    pthread_mutex_t starting, recording;
    struct proxy_listener *listener; /* NULL until the first look-up */
    struct refused_lookup recent[REFUSALS_KEPT];
    size_t refusals;
};

struct client {
    struct monitor *monitor;
    struct actor actor;
};

struct name_server *name_server_new(void)
{
    struct name_server *server = xcalloc(1, sizeof(*server));

    pthread_mutex_init(&server->starting, NULL);
    pthread_mutex_init(&server->recording, NULL);
    return server;
}

static bool is_repeat(const struct name_server *server, const struct refused_lookup *next)
{
    FOR_EACH_IN_ARRAY(known, server->recent)
        if (known->pid == next->pid && known->reason == next->reason &&
            span_equal(span_at(known->name, known->name_len),
                       span_at(next->name, next->name_len)) &&
            milliseconds_until(known->repeats_until))
            return true;
    return false;
}

/* One look-up is several queries: for A and AAAA, and their retries. They get one record. */
static void record_refusal(const struct client *client, struct span name, enum reason reason)
{
    struct name_server *server = client->monitor->name_server;
    struct refused_lookup refusal = {client->actor.pid, reason, deadline_in(REPEAT_MS), name.len,
                                     ""};

    memcpy(refusal.name, name.data, name.len);
    pthread_mutex_lock(&server->recording);
    if (!is_repeat(server, &refusal)) {
        server->recent[server->refusals++ % REFUSALS_KEPT] = refusal;
        record_deny(
            client->monitor->recorder, &client->actor,
            &(struct denial){.op = ENCLOG__DENY__OP__CONNECT, .target = name, .reason = reason});
    }
    pthread_mutex_unlock(&server->recording);
}

static bool is_own_name(const struct host *host)
{
    struct utsname machine = {0};

    uname(&machine);
    return is_this_machine(host) || str_ends(host->text, ".localhost") ||
           strcasecmp(host->text, machine.nodename) == 0;
}

static bool is_reverse(const struct dns_query *query, const struct host *host)
{
    return query->type == DNS_PTR &&
           (str_ends(host->text, ".in-addr.arpa") || str_ends(host->text, ".ip6.arpa"));
}

/* Clients ask for AAAA and HTTPS beside A, and do without them. */
static bool asks_for_address(const struct dns_query *query)
{
    return query->type == DNS_A || query->type == DNS_AAAA || query->type == DNS_HTTPS;
}

struct finding {
    enum dns_status status;
    enum reason refusal;
    struct in6_addr address; /* if it is found, and there is no refusal */
};

static struct finding find_name(const struct monitor *monitor, const struct dns_query *query,
                                const struct host *host)
{
    bool is_listed = !is_this_machine(host) && is_listed_on_any_port(monitor->hosts, host);
    struct finding found = {DNS_FOUND, .address = loopback_address(AF_INET)};

    if (is_reverse(query, host))
        return (struct finding){.status = DNS_NO_SUCH_NAME};
    if (!is_listed && !is_own_name(host))
        return (struct finding){DNS_NO_SUCH_NAME, .refusal = REASON_NAME_NOT_LISTED};
    if (!asks_for_address(query))
        return (struct finding){DNS_FOUND, .refusal = REASON_LOOKUP_TYPE};
    if (is_listed && !alias_of(monitor->aliases, host, &found.address))
        return (struct finding){DNS_FAILED, .refusal = REASON_TOO_MANY_NAMES};
    return found;
}

/* A refusal is in the log before the client learns of it. */
static struct finding look_up_for(const struct client *client, const struct dns_query *query,
                                  enum reason obstacle)
{
    struct span name = query->name_len ? span_at(query->name, query->name_len) : SPAN_LITERAL(".");
    struct finding found = {DNS_NO_SUCH_NAME, .refusal = REASON_NOT_A_HOST};
    struct host host;

    if (host_parse(name, &host) && !host.is_address) {
        name = span_str(host.text);
        found = find_name(client->monitor, query, &host);
    }
    if (found.refusal || obstacle)
        record_refusal(client, name, found.refusal ?: obstacle);
    return found;
}

outcome refuse_query_by_udp(const struct socket_call *call, struct span message)
{
    struct client client = {call->request->monitor, caller_of(call->request)};
    struct dns_query query;

    if (!dns_parse_query(message, &query))
        return refuse_socket_call(call, REASON_LOOKUP_BY_UDP);
    if (request_is_live(call->request))
        look_up_for(&client, &query, REASON_LOOKUP_BY_UDP);
    return -EACCES;
}

static bool read_message(int fd, struct buf *message)
{
    uint16_t prefix;

    if (recv(fd, &prefix, sizeof(prefix), MSG_WAITALL) != sizeof(prefix))
        return false;
    size_t len = ntohs(prefix);
    ssize_t got = len ? recv(fd, buf_extend(message, len), len, MSG_WAITALL) : 0;

    buf_truncate(message, got > 0 ? (size_t)got : 0);
    return true;
}

/* Returns whether another query may follow. */
static bool serve_query(const struct client *client, int fd)
{
    AUTO_BUF struct buf message = {0}, reply = {0};
    struct dns_query query;

    if (!read_message(fd, &message))
        return false;
    if (!dns_parse_query(buf_span(&message), &query)) {
        record_refusal(client, SPAN_LITERAL("(not DNS)"), REASON_NOT_A_HOST);
        return false;
    }
    struct finding found = look_up_for(client, &query, NO_REASON);
    bool has_address = found.status == DNS_FOUND && query.type == DNS_A;

    dns_add_reply(&reply, &query, found.status, has_address ? &found.address : NULL);
    return send(fd, reply.data, reply.len, MSG_NOSIGNAL) == (ssize_t)reply.len;
}

static void serve_queries(const struct client *client, int fd)
{
    const struct timeval idle = {.tv_sec = IDLE_SECONDS};

    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &idle, sizeof(idle));
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &idle, sizeof(idle));
    set_socket_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    while (serve_query(client, fd))
        continue;
}

static int start_listener(struct proxy_listener **started)
{
    struct proxy_listener *listener;
    int error = proxy_listener_open(&listener) ?: proxy_listener_start(listener);

    if (error) {
        proxy_listener_close(listener);
        free(listener);
        return error;
    }
    *started = listener;
    return 0;
}

/* Most runs look nothing up, and so need neither the port nor its thread. */
static int ensure_listener(struct name_server *server)
{
    pthread_mutex_lock(&server->starting);
    int error = server->listener ? 0 : start_listener(&server->listener);

    pthread_mutex_unlock(&server->starting);
    return error;
}

outcome name_server_serve(struct socket_call *call)
{
    const struct request *request = call->request;
    struct client client = {request->monitor, caller_of(request)};
    struct name_server *server = client.monitor->name_server;
    AUTO_CLOSE int fd = -1;
    int result = ensure_listener(server)
                     ?: proxy_listener_connect(server->listener, request, call->fd,
                                               family_of(&call->endpoint.host.address), &fd);

    if (fd < 0)
        return result;
    recorder_follow(client.monitor->recorder, &client.actor);
    close_fd(&call->fd); /* or the client's close would not end the stream */
    send_answer(client.monitor, request->id, result);
    serve_queries(&client, fd);
    return ANSWERED;
}
