/* A stream to a listed host, direct or after CONNECT. A TLS hello's server name is checked. */
#include "common/clock.h"
#include "launcher/net/hello.h"
#include "launcher/net/session.h"

#define HELLO_TIMEOUT_MS 10000 /* from its first byte */

/* So that the limit does not depend on how much arrives in one read. */
static struct span room_for_hello(struct relay *relay)
{
    struct span input = relay_input(relay);

    return span_at(input.data, input.len < MAX_HELLO_SIZE ? input.len : MAX_HELLO_SIZE);
}

/* Nothing is passed on before this. The server may speak first, as SSH's and SMTP's do. */
static bool check_server_name(struct session *session)
{
    struct relay *relay = session->relay;
    AUTO_BUF struct buf name = {0};
    uint64_t deadline = NEVER;
    enum hello hello;

    while ((hello = hello_check(room_for_hello(relay), &session->endpoint.host, &name)) ==
           HELLO_INCOMPLETE) {
        if (relay_input(relay).len && deadline == NEVER)
            deadline = deadline_in(HELLO_TIMEOUT_MS);
        int error = relay_read(relay, deadline);

        if (error && !relay_input(relay).len)
            return true;
        if (error)
            break;
    }
    if (hello == HELLO_OTHER_NAME) {
        buf_format(&name, ":%u", session->endpoint.port);
        session_deny(session, REASON_OTHER_HOST, buf_span(&name));
    } else if (hello != HELLO_FINE) {
        session_deny(session,
                     hello == HELLO_TOO_LONG ? REASON_HELLO_TOO_LONG : REASON_MALFORMED_HELLO,
                     span_str(endpoint_text(&session->endpoint).text));
    }
    return hello == HELLO_FINE;
}

static void carry_checked(struct session *session)
{
    /* A fatal "access_denied" alert, so that the client's error says more than "closed". */
    static const uint8_t alert[] = {21, 3, 3, 0, 2, 2, 49};

    if (!check_server_name(session)) {
        link_drop(session);
        relay_answer(session->relay, SPAN_OF(alert));
    } else {
        tunnel_carry(session);
    }
}

void tunnel_serve(struct session *session, const struct endpoint *endpoint)
{
    if (!link_open(session, endpoint, true))
        return;
    if (!session->is_direct)
        relay_answer(session->relay, SPAN_LITERAL("HTTP/1.1 200 Connection established\r\n\r\n"));
    carry_checked(session);
}

void tunnel_carry(struct session *session)
{
    if (held_inspects(&session->proxy->held, &session->endpoint))
        inspect_serve(session, SPAN_LITERAL(""));
    else
        relay_copy_rest(session->relay);
}
