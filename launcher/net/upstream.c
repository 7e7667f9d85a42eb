#include "launcher/net/upstream.h"

#include <stdlib.h>

#include "common/address.h"
#include "launcher/policy/network.h"

/* Of each list, the first that is set counts. */
static const char *const for_tunnels[] = {"https_proxy", "HTTPS_PROXY", NULL};
static const char *const for_requests[] = {"http_proxy", "HTTP_PROXY", NULL};
static const char *const for_both[] = {"all_proxy", "ALL_PROXY", NULL};
static const char *const for_exceptions[] = {"no_proxy", "NO_PROXY", NULL};

static const char *value_of(const char *name)
{
    const char *value = name ? getenv(name) : NULL;

    return value ? value : "";
}

static const char *first_set(const char *const *names)
{
    while (*names && !*value_of(*names))
        names++;
    return *names;
}

static void add_credentials(struct buf *out, struct span userinfo)
{
    AUTO_BUF struct buf plain = {0};
    uint64_t byte;

    for (size_t i = 0; i < userinfo.len; i++) {
        bool is_escape = userinfo.data[i] == '%' && i + 2 < userinfo.len &&
                         span_number(span_at(userinfo.data + i + 1, 2), 16, &byte);

        buf_add_byte(&plain, is_escape ? (uint8_t)byte : userinfo.data[i]);
        i += is_escape ? 2 : 0;
    }
    buf_add_str(&plain, span_has(userinfo, ':') ? "" : ":");
    buf_add_str(out, "Proxy-Authorization: Basic ");
    buf_add_base64(out, buf_span(&plain), true);
    buf_add_str(out, "\r\n");
}

static bool parse_url(const char *url, struct upstream *upstream)
{
    const char *start = url + (strncasecmp(url, "http://", 7) == 0 ? 7 : 0);
    const char *at = strrchr(start, '@'), *host = at ? at + 1 : start;

    if (strstr(start, "://"))
        return false;
    if (at)
        add_credentials(&upstream->credentials, span_at(start, (size_t)(at - start)));
    return endpoint_parse(span_trim(span_at(host, strcspn(host, "/"))), HTTP_PORT,
                          &upstream->endpoint);
}

static char *read_one(const char *const *names, struct upstream *upstream)
{
    const char *name = first_set(names) ?: first_set(for_both);

    if (!name || parse_url(value_of(name), upstream))
        return NULL;
    return xformat("%s names a proxy that Enclos cannot go through; write it as "
                   "http://[USER:PASSWORD@]HOST:PORT, or unset it to connect directly",
                   name);
}

char *upstreams_read(struct upstreams *upstreams)
{
    *upstreams = (struct upstreams){.exceptions = value_of(first_set(for_exceptions))};
    char *problem = read_one(for_tunnels, &upstreams->for_tunnels);

    return problem ?: read_one(for_requests, &upstreams->for_requests);
}

void upstreams_free(struct upstreams *upstreams)
{
    buf_free(&upstreams->for_tunnels.credentials);
    buf_free(&upstreams->for_requests.credentials);
}

void upstreams_add_variables(strings *environment)
{
    static const char *const *const lists[] = {for_tunnels, for_requests, for_both, for_exceptions};

    FOR_EACH_IN_ARRAY(names, lists) {
        const char *name = first_set(*names);

        if (name)
            VEC_PUSH(environment, xformat("%s=%s", name, value_of(name)));
    }
}

static bool is_in_range(struct span range, const struct host *host)
{
    struct span address;
    struct host first;
    uint64_t bits;

    return host->is_address && span_take_until(&range, '/', &address) &&
           host_parse(address, &first) && first.is_address && span_number(range, 10, &bits) &&
           bits <= 128 &&
           addresses_share(&first.address, &host->address,
                           (unsigned)bits + (family_of(&first.address) == AF_INET ? 96 : 0));
}

static bool is_excepted_by(struct span entry, const struct endpoint *endpoint)
{
    struct host_pattern below = {.is_wildcard = true};

    if (span_is(entry, "*") || is_in_range(entry, &endpoint->host))
        return true;
    span_skip(&entry, SPAN_LITERAL("*"));
    span_skip(&entry, SPAN_LITERAL("."));
    return endpoint_parse(entry, endpoint->port, &below.endpoint) &&
           (endpoints_equal(&below.endpoint, endpoint) || pattern_matches(&below, endpoint));
}

const struct upstream *upstream_for(const struct upstreams *upstreams,
                                    const struct endpoint *endpoint, bool is_tunnel)
{
    const struct upstream *upstream =
        is_tunnel ? &upstreams->for_tunnels : &upstreams->for_requests;

    if (!upstream->endpoint.port || is_this_machine(&endpoint->host))
        return NULL;
    for (const char *list = upstreams->exceptions; *list; list += *list != '\0') {
        size_t len = strcspn(list, ", ");

        if (is_excepted_by(span_at(list, len), endpoint))
            return NULL;
        list += len;
    }
    return upstream;
}
