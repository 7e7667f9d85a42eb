/* A session's way to its server, and what the client and the log are told if there is none. */
#include <errno.h>

#include "common/clock.h"
#include "launcher/net/dial.h"
#include "launcher/net/http.h"
#include "launcher/net/session.h"

#define CONNECT_TIMEOUT_MS 30000

void session_deny(struct session *session, enum reason refusal, struct span target)
{
    /* What comes before an "@" can be a password. */
    const uint8_t *at = target.len ? memrchr(target.data, '@', target.len) : NULL;
    AUTO_BUF struct buf shown = {0};

    buf_add_str(&shown, at ? "(user)" : "");
    buf_add(&shown, at ? span_at(at, (size_t)(target.data + target.len - at)) : target);
    report_and_wait((struct report){REPORT_DENY, session->number, .refusal = refusal},
                    shown.len ? buf_span(&shown) : SPAN_LITERAL("(no host)"), session->relay->slot);
}

void link_drop(struct session *session)
{
    relay_close_server(session->relay);
    report_send(&(struct report){REPORT_DISCONNECT, .slot = session->number});
}

void link_finish(struct session *session)
{
    if (session->relay->server < 0)
        return;
    relay_finish(session->relay);
    link_drop(session);
}

/* Fails if the client could take what comes next for the answer to its earlier request. */
static bool link_close(struct session *session)
{
    if (session->relay->server < 0)
        return true;
    bool is_clean =
        relay_detach(session->relay) && session->relay->slot->received > session->received_before;

    link_drop(session);
    return is_clean;
}

bool session_fail(struct session *session, int status, const char *format, ...)
{
    AUTO_BUF struct buf why = {0}, response = {0};
    va_list args;

    if (session->is_direct) {
        session->relay->server_has_failed = true;
        return false;
    }
    va_start(args, format);
    buf_vformat(&why, format, args);
    va_end(args);
    http_add_failure(&response, status, buf_str(&why));
    if (link_close(session))
        relay_answer(session->relay, buf_span(&response));
    return false;
}

/* Keeps the addresses that the name may lead to. */
static bool keep_allowed(struct session *session, struct addresses *addresses)
{
    const struct endpoint *asked = &session->endpoint;
    struct endpoint first = {host_at(addresses->at[0]), asked->port};
    enum reason refusal = judge_address(&session->proxy->hosts, asked, addresses->at[0]);
    struct endpoint_text name = endpoint_text(asked);
    size_t kept = 0;

    for (size_t i = 0; i < addresses->len; i++)
        if (judge_address(&session->proxy->hosts, asked, addresses->at[i]) == NO_REASON)
            addresses->at[kept++] = addresses->at[i];
    addresses->len = kept;
    if (kept)
        return true;
    session_deny(session, refusal, span_str(name.text));
    return session_fail(session, 403, "%s leads to the %s address %s; --net %s would allow it",
                        name.text, refusal == REASON_PRIVATE_ADDRESS ? "private" : "local",
                        first.host.text,
                        refusal == REASON_PRIVATE_ADDRESS ? name.text : endpoint_text(&first).text);
}

static bool open_upstream_tunnel(struct session *session, uint64_t deadline)
{
    struct endpoint_text name = endpoint_text(&session->endpoint);
    int status = request_tunnel(session->relay->server, &session->endpoint,
                                buf_str(&session->upstream->credentials), deadline);

    if (status / 100 == 2)
        return true;
    link_drop(session);
    if (status == -EMSGSIZE)
        return session_fail(session, 502,
                            "the upstream proxy's answer for %s is over the limit of %zu KiB",
                            name.text, MAX_HEAD_SIZE / KIB);
    if (status < 0)
        return session_fail(session, 502, "the upstream proxy failed for %s: %s", name.text,
                            strerror(-status));
    return session_fail(session, 502, "the upstream proxy answered %d for %s", status, name.text);
}

static bool fail_to_reach(struct session *session, int status, const char *why)
{
    const struct upstream *upstream = session->upstream;

    return session_fail(
        session, status, "cannot reach %s%s: %s", upstream ? "the upstream proxy " : "",
        endpoint_text(upstream ? &upstream->endpoint : &session->endpoint).text, why);
}

/* Returns 0 once the connection is in the log, or negative errno. */
static int reach(struct session *session, const struct addresses *addresses, uint16_t port,
                 uint64_t deadline)
{
    struct report report = {REPORT_CONNECT, session->number,
                            .is_upstream = session->upstream != NULL};
    int server = dial(addresses, port, deadline, &report.address);

    if (server < 0)
        return server;
    report_and_wait(report, span_str(endpoint_text(&session->endpoint).text), session->relay->slot);
    relay_attach(session->relay, server);
    return 0;
}

bool link_to_service(struct session *session, struct in6_addr address, uint16_t port)
{
    const struct host_rule *rule =
        host_rule_for(&session->proxy->hosts, &(struct endpoint){host_at(address), port});
    const struct addresses only = {{address}, 1};

    /* The log has the name that the policy has. */
    if (rule)
        session->endpoint = rule->pattern.endpoint;
    bool is_linked = rule && !reach(session, &only, port, deadline_in(CONNECT_TIMEOUT_MS));

    session->relay->server_has_failed = !is_linked;
    return is_linked;
}

bool link_open(struct session *session, const struct endpoint *endpoint, bool is_tunnel)
{
    const struct upstream *upstream = upstream_for(&session->proxy->upstreams, endpoint, is_tunnel);
    const struct endpoint *next = upstream ? &upstream->endpoint : endpoint;
    struct addresses addresses = {0};

    if (!link_close(session))
        return false;
    session->endpoint = *endpoint;
    session->upstream = upstream;
    const char *problem = look_up(&next->host, &addresses);

    /* The name has left the machine, and no connect record will say so. */
    if (problem && !upstream)
        session_deny(session, REASON_LOOKUP_FAILED, span_str(endpoint_text(endpoint).text));
    if (problem)
        return fail_to_reach(session, 502, problem);
    if (!upstream && !keep_allowed(session, &addresses))
        return false;
    uint64_t deadline = deadline_in(CONNECT_TIMEOUT_MS);
    int error = reach(session, &addresses, next->port, deadline);

    if (error)
        return fail_to_reach(session, error == -ETIMEDOUT ? 504 : 502, strerror(-error));
    return !upstream || !is_tunnel || open_upstream_tunnel(session, deadline);
}
