#include "launcher/net/inspect.h"

#include <sys/file.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "launcher/held/login_store.h"
#include "launcher/held/tokens.h"
#include "launcher/net/tls.h"
#include "launcher/policy/request_rule.h"

#define TLS_HANDSHAKE 22 /* the first byte of a hello */

bool exchange_fail(struct exchange *self, int status, const char *format, ...)
{
    AUTO_BUF struct buf why = {0}, answer = {0};
    va_list args;

    va_start(args, format);
    buf_vformat(&why, format, args);
    va_end(args);
    http_add_failure(&answer, status, buf_str(&why));
    stream_write(&self->on->client, buf_span(&answer));
    return false;
}

static struct report report_of(const struct exchange *self, enum report_kind kind)
{
    struct report report = {kind, .slot = self->on->session->number};
    AUTO_BUF struct buf line = {0};

    buf_add(&line, span_head(self->request.method, MAX_METHOD_SIZE));
    if (self->screening.path.len)
        buf_format(&line, " %s", buf_str(&self->screening.path));
    report_text_set(&report.request, buf_span(&line));
    return report;
}

static void deny(struct exchange *self, enum reason refusal)
{
    struct session *session = self->on->session;
    struct endpoint_text host = endpoint_text(&session->endpoint);
    struct report report = report_of(self, REPORT_DENY);
    struct span named = self->request.culprit;

    report.refusal = refusal;
    if (refusal == REASON_OTHER_HOST)
        session_deny(session, refusal, named);
    else
        report_and_wait(report, span_str(host.text), session->relay->slot);
}

bool exchange_refuse(struct exchange *self, enum reason refusal)
{
    bool is_malformed = refusal == REASON_NOT_A_REQUEST || refusal == REASON_MALFORMED_REQUEST ||
                        refusal == REASON_REQUEST_TOO_LONG || refusal == REASON_AMBIGUOUS_REQUEST;

    deny(self, refusal);
    /* At 426, Codex goes on with plain requests. */
    return exchange_fail(self,
                         refusal == REASON_WEBSOCKET ? 426
                         : is_malformed              ? 400
                                                     : 403,
                         "refused for %s: %s", endpoint_text(&self->on->session->endpoint).text,
                         reason_text(refusal));
}

bool exchange_fail_on_answer(struct exchange *self)
{
    const struct stream *server = &self->on->server;
    bool is_silent = !stream_input(server).len;

    /* Clients know that a server may close an idle connection, and try again on a new one. */
    if (is_silent && server->has_ended && self->on->is_reused)
        return false;
    return exchange_fail(self, 502, "%s gave no answer that the proxy can read: %s",
                         endpoint_text(&self->on->session->endpoint).text,
                         server->problem
                             ?: !is_silent      ? "it is malformed, or its head is over 64 KiB"
                            : server->has_ended ? "it closed the connection"
                                                : "it took too long");
}

bool exchange_check_server(struct exchange *self)
{
    struct inspection *on = self->on;
    uint64_t deadline = deadline_in(SERVER_TIMEOUT_MS);

    while (!stream_is_ready(&on->server) && !on->server.has_ended &&
           streams_wait(&on->client, &on->server, -1, deadline))
        continue;
    if (stream_is_ready(&on->server))
        return true;
    deny(self, REASON_SERVER_UNTRUSTED);
    return exchange_fail(
        self, 502,
        "nothing was sent to %s, as TLS with it or its certificate check failed: "
        "%s; if it has a private authority, start enclos with that in SSL_CERT_FILE",
        endpoint_text(&on->session->endpoint).text, on->server.problem ?: "no handshake");
}

void exchange_report_request(const struct exchange *self)
{
    const struct credential *used = self->renews ?: self->screening.used;
    struct report report = report_of(self, REPORT_REQUEST);

    report.credential = used ? (uint32_t)(used - self->screening.held->credentials.at) + 1 : 0;
    report_send(&report);
}

void exchange_report_status(const struct exchange *self, unsigned status)
{
    struct session *session = self->on->session;

    report_and_wait((struct report){REPORT_ANSWER, session->number, .status = status},
                    SPAN_LITERAL(""), session->relay->slot);
}

/* The lock makes a request wait for a renewal that is under way, in any run. */
static void add_login(struct exchange *self, const struct credential *login, bool is_for_host)
{
    if (!json_object_get(self->logins, login->file)) {
        AUTO_CLOSE int lock = login_lock(login->file, LOCK_SH);

        json_object_set_new_nocheck(self->logins, login->file, login_load(login->file));
    }
    json_t *file = json_object_get(self->logins, login->file);

    FOR_EACH_IN_ARRAY(kind, token_kinds) {
        const char *token = token_in(file, login, kind->field);

        if (token)
            echo_mask_add(&self->screening.mask, token);
        if (token && is_for_host && kind->field == FIELD_ACCESS)
            VEC_PUSH(&self->screening.usable, (struct usable){login, token});
    }
}

static void find_credentials(struct exchange *self, const struct endpoint *host)
{
    FOR_EACH(credential, &self->screening.held->credentials) {
        bool is_for_host = credential_is_for(credential, host);

        if (credential->file && (is_for_host || renewal_path(credential, host)))
            add_login(self, credential, is_for_host);
        if (!credential->file && (is_for_host || is_exposed(credential)))
            VEC_PUSH(&self->screening.usable, (struct usable){credential, credential->value});
        if (!credential->file && is_for_host)
            echo_mask_add(&self->screening.mask, credential->value);
    }
}

/* Fails once the connection is over. Bytes from a server that was not asked would pass for an
 * answer. */
static bool await_head(struct exchange *self)
{
    struct inspection *on = self->on;

    for (struct span input, head;;) {
        input = stream_input(&on->client);
        while (span_skip(&input, SPAN_LITERAL("\r")) || span_skip(&input, SPAN_LITERAL("\n")))
            stream_keep(&on->client, input);
        if ((on->is_reused || (!input.len && stream_is_ready(&on->server))) &&
            (on->server.has_ended || stream_input(&on->server).len))
            return false;
        if (input.len && !http_can_start(input.data[0]))
            return exchange_refuse(self, REASON_NOT_A_REQUEST);
        bool is_whole = http_take_head(&input, &head);

        if ((is_whole ? head.len : input.len) > MAX_HEAD_SIZE)
            return exchange_refuse(self, REASON_REQUEST_TOO_LONG);
        if (is_whole) {
            buf_add(&self->head, head);
            stream_keep(&on->client, input);
            return true;
        }
        if (on->client.has_ended || !streams_wait(&on->client, &on->server, -1, NEVER))
            return false;
    }
}

static const struct credential *login_renewed_by(const struct exchange *self)
{
    FOR_EACH(login, &self->screening.held->credentials) {
        const char *path = renewal_path(login, &self->request.endpoint);

        if (path && span_is(buf_span(&self->screening.path), path) &&
            token_in(json_object_get(self->logins, login->file), login, FIELD_REFRESH))
            return login;
    }
    return NULL;
}

static bool serve_request(struct exchange *self)
{
    const struct endpoint *host = &self->on->session->endpoint;

    if (!await_head(self))
        return false;
    enum reason refusal = http_parse_inner(buf_span(&self->head), host, &self->request);

    if (refusal) {
        request_path_read(self->request.path, &self->screening.path);
        return exchange_refuse(self, refusal);
    }
    find_credentials(self, host);
    refusal = screen_request(&self->screening, &self->request);
    if (refusal)
        return exchange_refuse(self, refusal);
    self->renews = login_renewed_by(self);
    return exchange_check_server(self) &&
           (self->renews ? exchange_renew(self) : exchange_forward(self));
}

static bool exchange_once(struct inspection *on)
{
    const struct session *session = on->session;
    bool is_local = is_this_machine(&session->endpoint.host) && !session->upstream;
    struct exchange self = {on, .logins = json_object(),
                            .screening = {&session->proxy->held, .is_encrypted = on->server.tls,
                                          .is_private = on->server.tls || is_local}};
    bool goes_on = serve_request(&self);

    if (!on->is_reused && !self.head.len && on->client.tls && on->client.problem &&
        !on->client.is_deaf)
        deny(&self, REASON_PROXY_UNTRUSTED);
    on->is_reused = true;
    screening_free(&self.screening);
    json_decref(self.logins);
    buf_free(&self.head);
    return goes_on;
}

static void finish(struct inspection *on)
{
    struct relay *relay = on->session->relay;

    /* An answer that ends with its stream must not look whole if it was cut. */
    if (!relay->server_has_failed && !on->server.was_cut)
        stream_end(&on->client);
    stream_end(&on->server);
    stream_free(&on->server);
    on->server = (struct stream){.fd = -1, .has_ended = true};
    link_drop(on->session);
    while (stream_unsent(&on->client) && streams_wait(&on->client, &on->server, -1, NEVER))
        stream_keep(&on->client, SPAN_LITERAL(""));
    stream_free(&on->client);
}

void inspect_serve(struct session *session, struct span head)
{
    struct relay *relay = session->relay;
    struct inspection on = {session, .is_single = head.len, .client = {.fd = relay->client},
                            .server = {relay->server, .slot = relay->slot}};

    if (!head.len && !relay_input(relay).len && relay_read(relay, NEVER))
        return;
    struct span input = relay_input(relay);

    if (!head.len && input.len && input.data[0] == TLS_HANDSHAKE) {
        stream_start_tls(&on.server, tls_for_server(session->proxy->tls, &session->endpoint.host));
        stream_start_tls(&on.client, tls_for_client(session->proxy->tls, &session->endpoint.host));
    }
    if (head.len)
        stream_receive(&on.client, head);
    if (input.len && !on.client.problem)
        stream_receive(&on.client, input);
    relay_consume(relay, input.len);
    while (exchange_once(&on) && !on.is_single)
        continue;
    finish(&on);
}
