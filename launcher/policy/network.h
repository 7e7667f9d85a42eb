/* The policy's answers about hosts and sockets: pure functions of the two lists. */
#pragma once

#include "common/alloc.h"
#include "common/host.h"

struct host_rule {
    struct host_pattern pattern;
    const char *origin;
};

struct socket_rule {
    const char *name; /* a canonical path, or "@" and an abstract name */
    const char *origin;
};

typedef VEC(struct host_rule) host_rules;
typedef VEC(struct socket_rule) socket_rules;

/* Numbers, so that the proxy cannot choose the words of a record. */
enum net_refusal {
    NET_ALLOWED,
    NET_UNLISTED,
    NET_NOT_A_HOST,
    NET_PRIVATE,
    NET_LOCAL,
    NET_NOT_HTTP,
    NET_AMBIGUOUS,
    NET_LONG_HEAD,
    NET_OTHER_NAME,
    NET_NOT_A_HELLO,
    NET_LONG_HELLO,
    NET_DIRECT,
    NET_SERVICE,
    NET_SOCKET,
    NET_NOT_LOOPBACK,
    NET_REFUSAL_COUNT
};

const char *net_reason(enum net_refusal refusal);

bool is_loopback(const struct in6_addr *address);
/* 0.0.0.0 or ::. */
bool is_any_address(const struct in6_addr *address);
/* "localhost", or a loopback address. */
bool is_this_machine(const struct host *host);
/* 127.0.0.1 or ::1, which a rule for "localhost" stands for. */
bool is_address_of_localhost(const struct host *host);

/* The rule that lists the endpoint, an exact one if there is any; or NULL. */
const struct host_rule *host_rule_for(const host_rules *rules, const struct endpoint *endpoint);
/* Whether a listed name may lead to this address. */
enum net_refusal judge_address(const host_rules *rules, const struct endpoint *asked,
                               struct in6_addr address);

const struct socket_rule *socket_rule_for(const socket_rules *rules, struct span name);
