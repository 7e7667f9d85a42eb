/* Judges a request to a host whose requests the proxy reads, and writes it anew. Pure. */
#pragma once

#include "launcher/held/held.h"
#include "launcher/net/echo_mask.h"
#include "launcher/net/http.h"

/* A credential that this host may be sent, with its value as of now. */
struct usable {
    const struct credential *credential;
    const char *value;
};

struct screening {
    /* Set by the caller. */
    const struct held *held;
    VEC(struct usable) usable;
    bool is_encrypted;     /* on the way to the server */
    bool is_private;       /* that, or it stays on this machine */
    struct echo_mask mask; /* gains any further spelling of a value that is sent */

    struct buf path, head;
    const struct credential *used;
};

enum reason screen_request(struct screening *self, const struct http_request *request);
/* Whether the host takes no credential but the usable ones. */
bool is_exclusive(const struct screening *self, const struct endpoint *host);
void screening_free(struct screening *self);

/* Adds the request line and the Host field. */
void add_request_start(struct buf *out, const struct http_request *request, bool is_encrypted);
