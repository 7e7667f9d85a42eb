#include "common/host.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

#include "common/address.h"
#include "common/path.h"

#define MAX_LABEL 63 /* between the dots of a name */

struct host host_at(struct in6_addr address)
{
    struct host host = {.is_address = true, .address = address};

    if (IN6_IS_ADDR_V4MAPPED(&address))
        inet_ntop(AF_INET, &address.s6_addr32[3], host.text, sizeof(host.text));
    else
        inet_ntop(AF_INET6, &address, host.text, sizeof(host.text));
    return host;
}

static bool parse_address(struct host *host)
{
    struct in6_addr address;

    if (inet_pton(AF_INET, host->text, &address) == 1)
        address = mapped_address(&address);
    else if (inet_pton(AF_INET6, host->text, &address) != 1)
        return false;
    *host = host_at(address);
    return true;
}

/* Resolvers read "127.1", "2130706433" and "0x7f.0x1" as addresses. */
static bool is_number(const char *label)
{
    if (label[0] == '0' && label[1] == 'x')
        return !label[2 + strspn(label + 2, "0123456789abcdef")];
    return !label[strspn(label, "0123456789")];
}

static bool is_name(const char *label)
{
    for (;;) {
        size_t len = strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-_");

        if (!len || len > MAX_LABEL)
            return false;
        if (label[len] != '.')
            return !label[len] && !is_number(label);
        label += len + 1;
    }
}

bool host_parse(struct span text, struct host *host)
{
    bool has_final_dot = span_ends(text, SPAN_LITERAL("."));

    *host = (struct host){0};
    text.len -= has_final_dot;
    if (text.len > MAX_HOST_NAME || span_has(text, '\0'))
        return false;
    for (size_t i = 0; i < text.len; i++)
        host->text[i] = (char)tolower(text.data[i]);
    return is_name(host->text) || (!has_final_dot && parse_address(host));
}

bool hosts_equal(const struct host *a, const struct host *b)
{
    return strcmp(a->text, b->text) == 0;
}

/* Splits off ":PORT", colon included. An IPv6 address has a port only behind brackets. */
static bool split_port(struct span *host, struct span *port)
{
    size_t colons = 0, last = host->len;

    *port = *host;
    if (span_skip(port, SPAN_LITERAL("[")))
        return span_has(*port, ']') && span_take_until(port, ']', host) && span_has(*host, ':');
    for (size_t i = 0; i < host->len; i++) {
        colons += host->data[i] == ':';
        last = host->data[i] == ':' ? i : last;
    }
    return span_take(port, colons == 1 ? last : host->len, host);
}

bool endpoint_parse(struct span text, uint16_t default_port, struct endpoint *endpoint)
{
    uint64_t number = default_port;
    struct span port;

    if (!split_port(&text, &port) || !host_parse(text, &endpoint->host))
        return false;
    if (port.len && !(span_skip(&port, SPAN_LITERAL(":")) && span_number(port, 10, &number)))
        return false;
    endpoint->port = (uint16_t)number;
    return number && number <= UINT16_MAX;
}

bool endpoints_equal(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && hosts_equal(&a->host, &b->host);
}

struct endpoint_text endpoint_text(const struct endpoint *endpoint)
{
    return pattern_text(&(struct host_pattern){.endpoint = *endpoint});
}

bool pattern_parse(struct span text, struct host_pattern *pattern)
{
    const struct host *host = &pattern->endpoint.host;

    pattern->is_wildcard = span_skip(&text, SPAN_LITERAL("*."));
    return endpoint_parse(text, HTTPS_PORT, &pattern->endpoint) &&
           !(pattern->is_wildcard && host->is_address) && strcmp(host->text, "0.0.0.0") != 0 &&
           strcmp(host->text, "::") != 0;
}

const char *pattern_advice(struct span text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isascii(text.data[i]))
            return "write an international name in its xn-- form";
    if (span_starts(text, SPAN_LITERAL("http://")))
        return "give the host without the rest of the URL, and with its port: HOST:80";
    if (span_has(text, '/'))
        return "give one host or address, not a URL or a range";
    if (span_has(text, ',') || span_has(text, ' '))
        return "give each host on its own";
    if (span_has(text, '*') || span_starts(text, SPAN_LITERAL(".")))
        return "a wildcard is written *.example.org, and none stands for all hosts or ports";
    return "write NAME, *.NAME or ADDRESS, with :PORT (1 to 65535) unless that is 443";
}

bool pattern_matches(const struct host_pattern *pattern, const struct endpoint *endpoint)
{
    const char *name = endpoint->host.text, *suffix = pattern->endpoint.host.text;

    if (!pattern->is_wildcard)
        return endpoints_equal(&pattern->endpoint, endpoint);
    return endpoint->port == pattern->endpoint.port && !endpoint->host.is_address &&
           strlen(name) > strlen(suffix) && str_ends(name, suffix) &&
           name[strlen(name) - strlen(suffix) - 1] == '.';
}

struct endpoint_text pattern_text(const struct host_pattern *pattern)
{
    const struct endpoint *endpoint = &pattern->endpoint;
    bool has_colons = strchr(endpoint->host.text, ':');
    const char *before = pattern->is_wildcard ? "*." : "";
    struct endpoint_text out;

    snprintf(out.text, sizeof(out.text), "%s%s%s:%u", has_colons ? "[" : before,
             endpoint->host.text, has_colons ? "]" : "", endpoint->port);
    return out;
}
