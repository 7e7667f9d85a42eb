#include "audit/review/compliance.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "audit/review/targets.h"
#include "common/cleanup.h"
#include "common/diag.h"

#define MAX_SHOWN ((size_t)200)
/* For "%.*s". */
#define SHOWN(span) (int)span_head(span, MAX_SHOWN).len, (const char *)(span).data

void fail_requirement(failures *list, const char *requirement, uint64_t record, const char *format,
                      ...)
{
    struct failure failure = {.requirement = requirement, .record = record};
    va_list args;

    FOR_EACH(earlier, list)
        if (strcmp(earlier->requirement, requirement) == 0)
            return;
    va_start(args, format);
    vsnprintf(failure.reason, sizeof(failure.reason), format, args);
    va_end(args);
    VEC_PUSH(list, failure);
}

static void check_target(failures *list, const struct requirements *requirements,
                         const Enclog__Header *header, const struct event *event, struct span text)
{
    AUTO_FREE char *target = xmemdup(text.data, span_head(text, MAX_UNPINNED_PATH_SIZE).len);

    FOR_EACH(pattern, &requirements->forbidden)
        if (text.len && (names_path(*pattern, header, target) || names_host(*pattern, target)))
            fail_requirement(list, "forbid", event->seq,
                             "record %" PRIu64 " is a refused %s of %.*s, which matches %.80s",
                             event->seq, op_name(event->body->deny->op), SHOWN(text), *pattern);
}

static bool allows_hosts(const struct requirements *requirements, struct span rule)
{
    struct host_pattern granted;

    if (!pattern_parse(rule, &granted))
        return false;
    FOR_EACH(allowed, &requirements->hosts) {
        bool is_same = endpoints_equal(&allowed->endpoint, &granted.endpoint);

        if (is_same ? allowed->is_wildcard == granted.is_wildcard
                    : pattern_matches(allowed, &granted.endpoint))
            return true;
    }
    return false;
}

/* A host whose name is withheld could be any. */
static void check_late_grant(failures *list, const struct requirements *requirements,
                             const struct event *event)
{
    AUTO_BUF struct buf host = {0};

    add_grant_text(&host, event);
    if (requirements->limits_hosts && !allows_hosts(requirements, buf_span(&host)))
        fail_requirement(list, "net", event->seq,
                         "record %" PRIu64 " allows %.200s, which is not listed", event->seq,
                         buf_str(&host));
    FOR_EACH(pattern, &requirements->forbidden)
        if (!event->text || hosts_reach(buf_str(&host), *pattern))
            fail_requirement(list, "forbid", event->seq,
                             "record %" PRIu64 " allows %.200s, which %s %.80s", event->seq,
                             buf_str(&host), event->text ? "reaches" : "may reach", *pattern);
}

void check_record(failures *list, const struct requirements *requirements,
                  const Enclog__Header *header, const struct event *event)
{
    if (event->body->kind_case == ENCLOG__EVENT__KIND_GRANT)
        check_late_grant(list, requirements, event);
    if (event->body->kind_case != ENCLOG__EVENT__KIND_DENY || !requirements->forbidden.len)
        return;
    if (!event->text) {
        fail_requirement(list, "forbid", event->seq,
                         "what record %" PRIu64 " refused is withheld, so it may be forbidden",
                         event->seq);
        return;
    }
    check_target(list, requirements, header, event, field_span(event->text->target));
    check_target(list, requirements, header, event, field_span(event->text->to));
}

static void check_hosts(failures *list, const struct requirements *requirements,
                        const Enclog__Header *header)
{
    for (size_t i = 0; requirements->limits_hosts && i < header->n_rules; i++) {
        struct span rule = field_span(header->rules[i]->path);

        if (header->rules[i]->access == ENCLOG__ACCESS__NET && !allows_hosts(requirements, rule))
            fail_requirement(list, "net", 0, "its policy allows %.*s, which is not listed",
                             SHOWN(rule));
    }
}

static bool allows_path(const struct allowance *allowance, const Enclog__Header *header,
                        const char *path)
{
    FOR_EACH(pattern, &allowance->list)
        if (names_path(*pattern, header, path))
            return true;
    return !allowance->is_given;
}

static void check_grant(failures *list, const struct requirements *requirements,
                        const Enclog__Header *header, const Enclog__Rule *rule)
{
    const struct {
        Enclog__Access access;
        const char *key;
        const struct allowance *allowance;
    } kinds[] = {{ENCLOG__ACCESS__READ, "read", &requirements->read},
                 {ENCLOG__ACCESS__WRITE, "write", &requirements->write},
                 {ENCLOG__ACCESS__STREAM, "write", &requirements->write},
                 {ENCLOG__ACCESS__SOCKET, "sockets", &requirements->sockets}};
    AUTO_FREE char *path =
        xmemdup(rule->path.data, span_head(field_span(rule->path), MAX_UNPINNED_PATH_SIZE).len);
    const char *access = access_name(rule->access);

    FOR_EACH_IN_ARRAY(kind, kinds)
        if (kind->access == rule->access && !allows_path(kind->allowance, header, path))
            fail_requirement(list, kind->key, 0, "it was granted %s %.200s, which is not listed",
                             access, path);
    FOR_EACH(pattern, &requirements->forbidden)
        if (rule->access == ENCLOG__ACCESS__NET ? hosts_reach(path, *pattern)
                                                : path_reaches(path, header, *pattern))
            fail_requirement(list, "forbid", 0, "it was granted %s %.200s, which reaches %.80s",
                             access, path, *pattern);
}

bool accepts_grant(const struct requirements *requirements, const Enclog__Header *header,
                   const Enclog__Rule *rule)
{
    failures list = {0};

    if (rule->access == ENCLOG__ACCESS__NET && requirements->limits_hosts &&
        !allows_hosts(requirements, field_span(rule->path)))
        return false;
    check_grant(&list, requirements, header, rule);
    free(list.at);
    return !list.len;
}

static bool allows_secret(const struct allowance *allowance, struct span name)
{
    AUTO_FREE char *text = xmemdup(name.data, span_head(name, MAX_LABEL_SIZE).len);

    FOR_EACH(pattern, &allowance->list)
        if (fnmatch(*pattern, text, 0) == 0)
            return true;
    return !allowance->is_given;
}

static void check_grants(failures *list, const struct requirements *requirements,
                         const Enclog__Header *header)
{
    for (size_t i = 0; i < header->n_rules; i++)
        if (!span_is(field_span(header->rules[i]->origin), ORIGIN_DEFAULT) &&
            is_grant_access(header->rules[i]->access))
            check_grant(list, requirements, header, header->rules[i]);
    for (size_t i = 0; i < header->n_secrets; i++)
        if (!allows_secret(&requirements->secrets, field_span(header->secrets[i])))
            fail_requirement(list, "secrets", 0,
                             "it could read the secret %.*s, which is not listed",
                             SHOWN(field_span(header->secrets[i])));
}

static bool allows_root(const struct requirements *requirements, const struct digest *root)
{
    FOR_EACH(allowed, &requirements->roots)
        if (digest_equal(allowed, root))
            return true;
    return !requirements->limits_pins;
}

static void check_set_up(failures *list, const struct requirements *requirements,
                         const struct summary *summary)
{
    const Enclog__Header *header = summary->header;
    const uint64_t *least = requirements->min_version.parts;
    struct span version = field_span(header->tool_version);

    if (requirements->refuses_debug && header->debug)
        fail_requirement(list, "debug", 0, "it ran with --debug");
    check_hosts(list, requirements, header);
    check_grants(list, requirements, header);
    FOR_EACH(guarantee, &requirements->guarantees)
        if (!summary_assures(summary, *guarantee))
            fail_requirement(list, "guarantees", 0, "it does not assure %s (%s)",
                             (*guarantee)->meaning, (*guarantee)->name);
    FOR_EACH(pin, &summary->pins)
        if (!allows_root(requirements, &(*pin)->root) && !is_own_pin(header, *pin))
            fail_requirement(list, "pins", 0, "%.*s has the root sha256:%s, which is not listed",
                             SHOWN((*pin)->path), digest_hex(&(*pin)->root).text);
    if (header->landlock_abi < requirements->min_abi)
        fail_requirement(list, "min_abi", 0, "its kernel has Landlock ABI %u, not %" PRIu64,
                         header->landlock_abi, requirements->min_abi);
    if (!release_is_reached(&requirements->min_version, version))
        fail_requirement(list, "min_version", 0,
                         "Enclos %.*s wrote it, not %" PRIu64 ".%" PRIu64 ".%" PRIu64 " or later",
                         SHOWN(version), least[0], least[1], least[2]);
}

void check_run(failures *list, const struct requirements *requirements,
               const struct summary *summary)
{
    size_t built = count_built(summary);

    FOR_EACH(change, &summary->protected)
        if (!change->tracked && !requirements->allows_protected_changes)
            fail_requirement(list, "protected_changes", change->seq,
                             "%" PRIu64 " protected path%s changed during the run; the author "
                             "should look at the list before using git there",
                             summary->protected_changes, plural(summary->protected_changes));
    if (summary->withheld && !requirements->allows_withheld)
        fail_requirement(list, "withheld", summary->first_withheld,
                         "the text of %" PRIu64
                         " record%s is withheld, first that of record %" PRIu64
                         "; ask for the original log",
                         summary->withheld, plural(summary->withheld), summary->first_withheld);
    if (built && requirements->refuses_build)
        fail_requirement(list, "build", 0, "it ran %zu file%s of code from writable places", built,
                         plural(built));
    check_set_up(list, requirements, summary);
}
