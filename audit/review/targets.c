#include "audit/review/targets.h"

#include <fnmatch.h>

#include "audit/review/requirements.h"
#include "common/cleanup.h"
#include "common/path.h"

/* The rest of the path, from the slash that follows the directory; or NULL. */
static const char *below(const char *path, ProtobufCBinaryData directory)
{
    if (!span_within(span_str(path), field_span(directory)))
        return NULL;
    return span_is(field_span(directory), "/") ? path : path + directory.len;
}

bool names_path(const char *pattern, const Enclog__Header *header, const char *path)
{
    const char *in_home = below(path, header->home);
    const char *in_workspace = below(path, header->workspace);

    if (pattern[0] == '~')
        return in_home && path_matches(pattern + 1, in_home);
    if (path_matches(pattern, path))
        return true;
    /* A relative path may be meant in either place. */
    return pattern[0] != '/' &&
           ((in_home && *in_home && path_matches(pattern, in_home + 1)) ||
            (in_workspace && *in_workspace && path_matches(pattern, in_workspace + 1)));
}

static bool parse_hosts(const char *pattern, uint16_t port, struct host_pattern *hosts)
{
    if (!pattern_parse(span_str(pattern), hosts))
        return false;
    if (!str_ends(pattern, ":443") && hosts->endpoint.port == HTTPS_PORT)
        hosts->endpoint.port = port;
    return true;
}

bool names_host(const char *pattern, const char *target)
{
    struct host_pattern hosts;
    struct endpoint endpoint;

    return endpoint_parse(span_str(target), 0, &endpoint) &&
           parse_hosts(pattern, endpoint.port, &hosts) && pattern_matches(&hosts, &endpoint);
}

bool hosts_reach(const char *granted, const char *pattern)
{
    struct host_pattern allowed, named;

    if (path_matches(pattern, granted))
        return true;
    if (!pattern_parse(span_str(granted), &allowed) ||
        !parse_hosts(pattern, allowed.endpoint.port, &named))
        return false;
    if (endpoints_equal(&allowed.endpoint, &named.endpoint))
        return allowed.is_wildcard == named.is_wildcard;
    return pattern_matches(&allowed, &named.endpoint) || pattern_matches(&named, &allowed.endpoint);
}

/* Whether the pattern can match a path below the directory: some start of it matches "DIRECTORY/".
 */
static bool leads_through(const char *pattern, const char *directory)
{
    AUTO_FREE char *start = xstrdup(pattern), *inside = xformat("%s/", directory);

    /* A leading * alone would lead through every directory. */
    for (size_t len = strlen(start); len > strspn(start, "*"); start[--len] = '\0')
        if (strcmp(start, inside) == 0 || fnmatch(start, inside, 0) == 0)
            return true;
    return false;
}

bool path_reaches(const char *granted, const Enclog__Header *header, const char *pattern)
{
    const char *in_home = below(granted, header->home);
    bool holds_home = span_within(field_span(header->home), span_str(granted));

    if (names_path(pattern, header, granted))
        return true;
    if (pattern[0] == '/')
        return leads_through(pattern, strcmp(granted, "/") == 0 ? "" : granted);
    if (pattern[0] == '~')
        return holds_home || (in_home && leads_through(pattern + 1, in_home));
    if (pattern[0] == '*')
        return leads_through(pattern, granted);
    /* A bare word may be a host or a call. */
    if (pattern[0] != '.' && !strchr(pattern, '/'))
        return false;
    return holds_home || (in_home && leads_through(pattern, in_home + 1));
}
