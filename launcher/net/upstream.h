/* The proxies that the user's own environment names, read as curl reads them. */
#pragma once

#include "common/buf.h"
#include "common/host.h"

struct upstream {
    struct endpoint endpoint; /* its port is 0 if there is none */
    struct buf credentials;   /* a whole Proxy-Authorization line, or empty */
};

struct upstreams {
    struct upstream for_tunnels, for_requests;
    const char *exceptions;
};

/* Returns what is wrong, to be freed, or NULL. The message never has the password. */
char *upstreams_read(struct upstreams *upstreams);
void upstreams_free(struct upstreams *upstreams);
/* Appends, as NAME=VALUE, the variables that upstreams_read() looks at. */
void upstreams_add_variables(strings *environment);

/* NULL to connect directly. */
const struct upstream *upstream_for(const struct upstreams *upstreams,
                                    const struct endpoint *endpoint, bool is_tunnel);
