#include "launcher/policy/network.h"

#include "common/address.h"

/* clang-format off */
#define IPV4(a, b, bits) {{.s6_addr = {[10] = 0xff, 0xff, a, b}}, 96 + (bits)}
#define IPV6(bits, ...) {{.s6_addr = {__VA_ARGS__}}, bits}
/* clang-format on */

struct range {
    struct in6_addr first;
    unsigned bits;
};

/* This machine, its link (where clouds serve credentials), and what is no single host. */
static const struct range local_ranges[] = {
    IPV4(0, 0, 8), IPV4(127, 0, 8),      IPV4(169, 254, 16), IPV4(224, 0, 3),
    IPV6(96, 0),   IPV6(10, 0xfe, 0x80), IPV6(8, 0xff),
};

static const struct range private_ranges[] = {
    IPV4(10, 0, 8),   IPV4(100, 64, 10),    IPV4(172, 16, 12),
    IPV4(192, 0, 24), IPV4(192, 168, 16),   IPV4(198, 18, 15),
    IPV6(7, 0xfc),    IPV6(10, 0xfe, 0xc0), IPV6(48, 0, 0x64, 0xff, 0x9b, 0, 1),
};

static const struct range nat64 = IPV6(96, 0, 0x64, 0xff, 0x9b);
static const struct range six_to_four = IPV6(16, 0x20, 0x02);

static bool is_in(const struct range *range, const struct in6_addr *address)
{
    return addresses_share(&range->first, address, range->bits);
}

bool is_loopback(const struct in6_addr *address)
{
    return IN6_IS_ADDR_LOOPBACK(address) || is_in(&(struct range)IPV4(127, 0, 8), address);
}

bool is_any_address(const struct in6_addr *address)
{
    return IN6_IS_ADDR_UNSPECIFIED(address) || is_in(&(struct range)IPV4(0, 0, 32), address);
}

struct host as_destination(struct host host)
{
    return host.is_address && is_any_address(&host.address)
               ? host_at(loopback_address(family_of(&host.address)))
               : host;
}

bool is_this_machine(const struct host *host)
{
    return host->is_address ? is_loopback(&host->address) : strcmp(host->text, "localhost") == 0;
}

bool is_address_of_localhost(const struct host *host)
{
    return strcmp(host->text, "127.0.0.1") == 0 || strcmp(host->text, "::1") == 0;
}

bool is_localhost(const struct host *host)
{
    return is_address_of_localhost(host) || strcmp(host->text, "localhost") == 0;
}

static bool stands_for(const struct endpoint *name, const struct endpoint *address)
{
    return name->port == address->port && strcmp(name->host.text, "localhost") == 0 &&
           is_address_of_localhost(&address->host);
}

bool has_pattern(const host_rules *rules, const struct host_pattern *pattern)
{
    FOR_EACH(known, rules)
        if (known->pattern.is_wildcard == pattern->is_wildcard &&
            endpoints_equal(&known->pattern.endpoint, &pattern->endpoint))
            return true;
    return false;
}

const struct host_rule *host_rule_for(const host_rules *rules, const struct endpoint *endpoint)
{
    const struct host_rule *wildcard = NULL;

    FOR_EACH(rule, rules) {
        const struct endpoint *listed = &rule->pattern.endpoint;
        bool matches = pattern_matches(&rule->pattern, endpoint);

        if (rule->pattern.is_wildcard)
            wildcard = matches ? rule : wildcard;
        else if (matches || stands_for(listed, endpoint) || stands_for(endpoint, listed))
            return rule;
    }
    return wildcard;
}

bool is_listed_on_any_port(const host_rules *rules, const struct host *host)
{
    struct endpoint endpoint = {.host = *host};

    FOR_EACH(rule, rules) {
        endpoint.port = rule->pattern.endpoint.port;
        if (pattern_matches(&rule->pattern, &endpoint))
            return true;
    }
    return false;
}

/* Gateways turn these two kinds of IPv6 address into the IPv4 address inside them. */
static struct in6_addr translated(struct in6_addr address)
{
    if (is_in(&nat64, &address))
        return mapped_address(address.s6_addr + 12);
    return is_in(&six_to_four, &address) ? mapped_address(address.s6_addr + 2) : address;
}

enum reason judge_address(const host_rules *rules, const struct endpoint *asked,
                          struct in6_addr address)
{
    const struct host_rule *rule = host_rule_for(rules, asked);
    struct in6_addr reached = translated(address);

    if (!rule)
        return REASON_HOST_NOT_LISTED;
    if (host_rule_for(rules, &(struct endpoint){host_at(address), asked->port}))
        return NO_REASON;
    FOR_EACH_IN_ARRAY(range, local_ranges)
        if (is_in(range, &reached))
            return REASON_LOCAL_ADDRESS;
    FOR_EACH_IN_ARRAY(range, private_ranges)
        if (is_in(range, &reached) && rule->pattern.is_wildcard)
            return REASON_PRIVATE_ADDRESS;
    return NO_REASON;
}

const struct socket_rule *socket_rule_for(const socket_rules *rules, struct span name)
{
    FOR_EACH(rule, rules)
        if (span_is(name, rule->name))
            return rule;
    return NULL;
}
