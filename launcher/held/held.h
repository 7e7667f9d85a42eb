/*
 * What the proxy needs for the hosts whose requests it reads: the credentials that are held outside
 * the run, the rules of `requests`, and certificates. The launch gathers it, and never changes it.
 */
#pragma once

#include "common/buf.h"
#include "common/host.h"
#include "launcher/policy/schema.h"

#define STAND_IN_PREFIX "enclos-held-"

typedef VEC(struct endpoint) endpoints;

struct credential {
    const char *name;
    const char *value;    /* NULL for a login, whose file has the current one */
    const char *stand_in; /* the value itself if the run has that; it may then go to any host */
    endpoints hosts;
    size_t exclusive; /* So many of those take no other credential. The rest are gateways. */

    /* Of a login: its file in the store, and its entry of `tokens`. */
    const char *file, *fields[FIELD_COUNT];
    const char *profile;    /* to log out of */
    const char *generation; /* of the tokens at the launch; NULL if there were none */
};

struct request_limit {
    struct endpoint host;
    const char *rule; /* empty for none: the host is then limited all the same */
    const char *origin;
};

struct held {
    VEC(struct credential) credentials; /* logins first */
    VEC(struct request_limit) limits;
    struct buf authority; /* the certificate and the key of the run's own; PEM */
    struct buf roots;     /* that servers are checked against; PEM */
};

static inline bool is_exposed(const struct credential *credential)
{
    return credential->value && strcmp(credential->value, credential->stand_in) == 0;
}

/* An address of "localhost" stands for that name, as in rules. */
bool is_same_server(const struct endpoint *a, const struct endpoint *b);
void endpoints_add(endpoints *list, const struct endpoint *endpoint);
bool credential_is_for(const struct credential *credential, const struct endpoint *host);
bool credential_excludes_others(const struct credential *credential, const struct endpoint *host);
/* The path at which this host renews the login, or NULL. */
const char *renewal_path(const struct credential *login, const struct endpoint *host);

bool held_limits(const struct held *held, const struct endpoint *host);
/* Whether the proxy reads the requests to this host, or to any. */
bool held_inspects(const struct held *held, const struct endpoint *host);
bool held_inspects_any(const struct held *held);
/* All of those but the ones that only renew a login. Free the list. */
endpoints held_inspected(const struct held *held);

/* The way to a new proxy. What is decoded points into the words. */
void held_encode(const struct held *held, struct buf *words);
void held_decode(struct span words, struct held *held);
