/*
 * Hosts and patterns of them. Text is parsed once, into one spelling, and only that is matched,
 * resolved and logged: the check and the resolver cannot read a name differently.
 */
#pragma once

#include <netinet/in.h>

#include "common/span.h"

#define MAX_HOST_NAME 253
#define HTTP_PORT 80
#define HTTPS_PORT 443

struct host {
    char text[MAX_HOST_NAME + 1]; /* lower case, without a final dot or brackets */
    bool is_address;
    struct in6_addr address; /* IPv4 is mapped into IPv6 */
};

struct endpoint {
    struct host host;
    uint16_t port;
};

struct host_pattern {
    struct endpoint endpoint;
    bool is_wildcard; /* for the names below the host, at any depth, and not the host itself */
};

struct endpoint_text {
    char text[MAX_HOST_NAME + sizeof("*.[]:65535")];
};

/* Letters, digits, hyphens, underscores and dots, or an address in its ordinary notation. */
MUST_CHECK bool host_parse(struct span text, struct host *host);
struct host host_at(struct in6_addr address);
bool hosts_equal(const struct host *a, const struct host *b);

/* HOST, HOST:PORT or [IPV6]:PORT. With a default of 0 the port is required. */
MUST_CHECK bool endpoint_parse(struct span text, uint16_t default_port, struct endpoint *endpoint);
bool endpoints_equal(const struct endpoint *a, const struct endpoint *b);
struct endpoint_text endpoint_text(const struct endpoint *endpoint);

/* An endpoint, with port 443 unless it is given, or "*." and one with a name. */
MUST_CHECK bool pattern_parse(struct span text, struct host_pattern *pattern);
/* What to write instead of text that is no pattern. */
const char *pattern_advice(struct span text);
bool pattern_matches(const struct host_pattern *pattern, const struct endpoint *endpoint);
struct endpoint_text pattern_text(const struct host_pattern *pattern);
