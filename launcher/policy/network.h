/* The policy's answers about hosts and sockets: pure functions of the two lists. */
#pragma once

#include "common/alloc.h"
#include "common/host.h"
#include "launcher/reasons.h"

#define RESOLV_CONF "/etc/resolv.conf"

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

bool is_loopback(const struct in6_addr *address);
/* 0.0.0.0 or ::. */
bool is_any_address(const struct in6_addr *address);
/* What a connection to the host reaches: for those two, a loopback address. */
struct host as_destination(struct host host);
/* "localhost", or a loopback address. */
bool is_this_machine(const struct host *host);
/* 127.0.0.1 or ::1, which a rule for "localhost" stands for. */
bool is_address_of_localhost(const struct host *host);
/* That name, or one of those two. */
bool is_localhost(const struct host *host);

bool has_pattern(const host_rules *rules, const struct host_pattern *pattern);
/* The rule that lists the endpoint, an exact one if there is any; or NULL. */
const struct host_rule *host_rule_for(const host_rules *rules, const struct endpoint *endpoint);
bool is_listed_on_any_port(const host_rules *rules, const struct host *host);
/* Whether a listed name may lead to this address. */
enum reason judge_address(const host_rules *rules, const struct endpoint *asked,
                          struct in6_addr address);

const struct socket_rule *socket_rule_for(const socket_rules *rules, struct span name);
