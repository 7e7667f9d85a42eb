/* A connection whose requests the proxy reads, because its host has a credential or a limit. */
#pragma once

#include "launcher/json.h"
#include "launcher/net/body.h"
#include "launcher/net/screen.h"
#include "launcher/net/session.h"
#include "launcher/net/stream.h"

#define SERVER_TIMEOUT_MS 30000 /* for a handshake, and for a whole renewal */

struct inspection {
    struct session *session;
    struct stream client, server;
    bool is_reused;
    bool is_single; /* The client's next request would be for the proxy again, so it may send none.
                     */
};

/* One request and its answer. */
struct exchange {
    struct inspection *on;
    struct buf head; /* as the client sent it */
    struct http_request request;
    struct screening screening;
    json_t *logins;                  /* their files as of this request, by name */
    const struct credential *renews; /* if the request is to a login's renewal path */
};

/* inspect.c. These three tell the client why, and return false. */
bool exchange_fail(struct exchange *self, int status, const char *format, ...) PRINTF_LIKE(3);
/* Also records the refusal. */
bool exchange_refuse(struct exchange *self, enum reason refusal);
/* For a server that has ended, or sent what is no answer. */
bool exchange_fail_on_answer(struct exchange *self);

/* Completes TLS with the server, unless that is done. A failure is answered. */
MUST_CHECK bool exchange_check_server(struct exchange *self);
/* The first is called before the request leaves. If the second never is, it had no answer. */
void exchange_report_request(const struct exchange *self);
void exchange_report_status(const struct exchange *self, unsigned status);

/* These two return whether another request may follow. */

/* forward.c: streams the request to the server, and the answer back. */
bool exchange_forward(struct exchange *self);
/* renew.c: renews a login for all of the user's runs. */
bool exchange_renew(struct exchange *self);

/* The server has refused the login as this request had it, so only a new one will do. */
void renew_note_refusal(const struct exchange *self);
