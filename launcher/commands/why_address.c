#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/links.h"
#include "common/path.h"
#include "launcher/commands/why.h"
#include "launcher/net/dns.h"

#define UDP_PREFIX "udp://"
#define OWN_SERVERS " (a run can always reach its own servers)"

static void ask_about_socket(struct answer *answer, const struct rules *rules, const char *target)
{
    AUTO_FREE char *current = getcwd(NULL, 0), *expanded = expand_home(target, rules->places->home);
    AUTO_FREE char *path = path_from(current ? current : "", expanded);
    AUTO_FREE char *resolved = is_abstract(target) ? NULL : follow_links(path, NULL, NULL);
    const char *name = resolved ? resolved : target;
    const struct socket_rule *rule = socket_rule_for(&rules->sockets, span_str(name));

    answer->allowed = rule;
    buf_add_str(&answer->subject, name);
    if (rule)
        buf_format(&answer->because, "by socket %s (%s)", rule->name, rule->origin);
    else
        buf_format(&answer->because, "%s" OWN_SERVERS, reason_text(REASON_OUTSIDE_SOCKET));
}

static void ask_about_host(struct answer *answer, const struct rules *rules,
                           const struct endpoint *endpoint)
{
    const struct host_rule *rule = host_rule_for(&rules->hosts, endpoint);
    bool is_local = is_this_machine(&endpoint->host);

    answer->allowed = rule;
    buf_add_str(&answer->subject, endpoint_text(endpoint).text);
    if (!rule) {
        buf_format(&answer->because, "it is not listed; --net %s would allow it%s",
                   buf_str(&answer->subject), is_local ? OWN_SERVERS : "");
        return;
    }
    buf_format(&answer->because, "by net %s (%s)%s", pattern_text(&rule->pattern).text,
               rule->origin, is_local ? "" : ", through the proxy");
    if (!is_local && !endpoint->host.is_address)
        buf_format(&answer->because, ", unless it leads to a %sloopback or link-local address",
                   rule->pattern.is_wildcard ? "private, " : "");
}

static bool names_socket(const char *target)
{
    struct stat st;

    return is_abstract(target) || (strchr(target, '/') && !strstr(target, "://")) ||
           (stat(target, &st) == 0 && S_ISSOCK(st.st_mode));
}

static void ask_about_binding(struct answer *answer, const struct host *host)
{
    answer->allowed =
        !host || is_this_machine(host) || (host->is_address && is_any_address(&host->address));
    buf_add_str(&answer->because, answer->allowed
                                      ? "a run can have servers, which only this machine can reach"
                                      : reason_text(REASON_NOT_LOOPBACK));
}

static enum reason udp_refusal(const struct rules *rules, bool binds,
                               const struct endpoint *endpoint)
{
    struct host host = as_destination(endpoint->host);
    struct landlock kernel;

    if (!binds && endpoint->port == DNS_PORT)
        return REASON_LOOKUP_BY_UDP;
    if (!is_this_machine(&host))
        return binds ? REASON_NOT_LOOPBACK : REASON_OUTSIDE_DATAGRAM;
    return binds || rules->udp || (!landlock_probe(&kernel) && landlock_confines_udp(&kernel))
               ? NO_REASON
               : REASON_NEEDS_UDP;
}

static void ask_about_udp(struct answer *answer, const struct rules *rules, bool binds,
                          struct span text)
{
    struct endpoint endpoint;

    if (!endpoint_parse(text, HTTPS_PORT, &endpoint))
        die("that is not a host; write " UDP_PREFIX "HOST:PORT");
    enum reason refusal = udp_refusal(rules, binds, &endpoint);

    answer->allowed = !refusal;
    if (refusal)
        buf_add_str(&answer->because, reason_text(refusal));
    else
        buf_format(&answer->because, "%s%s", reason_text(REASON_OUTSIDE_DATAGRAM),
                   rules->udp ? "" : "; calling connect on such a socket needs --udp");
}

void ask_about_address(struct answer *answer, const struct rules *rules, Enclog__Deny__Op op,
                       const char *target)
{
    bool binds = op == ENCLOG__DENY__OP__BIND;
    struct span text = span_str(target);
    struct endpoint endpoint;

    text.len -= binds && str_ends(target, ":0") ? strlen(":0") : 0;
    if (span_skip(&text, SPAN_LITERAL(UDP_PREFIX)))
        ask_about_udp(answer, rules, binds, text);
    else if (names_socket(target) && !binds)
        ask_about_socket(answer, rules, target);
    else if (is_abstract(target))
        ask_about_binding(answer, NULL);
    else if (names_socket(target))
        ask_about_file(answer, rules, ENCLOG__DENY__OP__CREATE, target, NULL);
    else if (!endpoint_parse(text, HTTPS_PORT, &endpoint))
        die("'%s' is not a host; write HOST[:PORT], or the path of a socket", target);
    else if (binds)
        ask_about_binding(answer, &endpoint.host);
    else if (str_ends(endpoint.host.text, ".localhost") &&
             host_parse(SPAN_LITERAL("localhost"), &endpoint.host))
        ask_about_host(answer, rules, &endpoint);
    else
        ask_about_host(answer, rules,
                       &(struct endpoint){as_destination(endpoint.host), endpoint.port});
}
