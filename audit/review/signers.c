#include "audit/review/signers.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "audit/format.h"
#include "audit/ssh.h"
#include "audit/sshcert.h"
#include "audit/sshkey.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

static void skip_blanks(struct span *in)
{
    while (span_skip(in, SPAN_LITERAL(" ")) || span_skip(in, SPAN_LITERAL("\t")))
        continue;
}

/* Takes the bytes up to the first of the separators that is outside double quotes. */
static struct span take_field(struct span *in, struct span separators)
{
    struct span field = *in;
    bool quoted = false;

    for (field.len = 0; field.len < in->len; field.len++) {
        quoted ^= field.data[field.len] == '"';
        if (!quoted && span_has(separators, field.data[field.len]))
            break;
    }
    span_skip(in, field);
    return field;
}

static struct span take_word(struct span *in)
{
    skip_blanks(in);
    return take_field(in, SPAN_LITERAL(" \t"));
}

static bool unquote(struct span *text)
{
    if (text->len < 2 || text->data[0] != '"' || text->data[text->len - 1] != '"')
        return false;
    *text = span_at(text->data + 1, text->len - 2);
    return !span_has(*text, '"');
}

/* OpenSSH's patterns know only * and ?, so every other byte is made literal. */
static bool matches(struct span pattern, struct span name)
{
    AUTO_FREE char *text = xmemdup(name.data, name.len);
    AUTO_BUF struct buf glob = {0};

    for (size_t i = 0; i < pattern.len; i++) {
        if (pattern.data[i] != '*' && pattern.data[i] != '?')
            buf_add_byte(&glob, '\\');
        buf_add_byte(&glob, pattern.data[i]);
    }
    return fnmatch(buf_str(&glob), text, 0) == 0;
}

static bool list_matches(struct span list, struct span name)
{
    bool allowed = false, excluded = false;

    for (struct span pattern; span_take_until(&list, ',', &pattern);) {
        if (span_skip(&pattern, SPAN_LITERAL("!")))
            excluded |= matches(pattern, name);
        else
            allowed |= matches(pattern, name);
    }
    return allowed && !excluded;
}

static bool parse_namespaces(struct signer *signer, struct span list)
{
    signer->other_namespace = !list_matches(list, SPAN_LITERAL(LOG_NAMESPACE));
    return true;
}

/* YYYYMMDD[HHMM[SS]], in local time unless Z or UTC follows. */
static bool parse_time(struct span text, time_t *out)
{
    char digits[] = "00000000000000";
    struct tm parts = {.tm_isdst = -1};
    size_t len = 0;

    while (len < text.len && isdigit(text.data[len]))
        len++;
    if (len != 8 && len != 12 && len != 14)
        return false;
    memcpy(digits, text.data, len);
    struct span zone = span_at(text.data + len, text.len - len);
    const char *end = strptime(digits, "%Y%m%d%H%M%S", &parts);

    if (!end || *end || (zone.len && !span_is_nocase(zone, "z") && !span_is_nocase(zone, "utc")))
        return false;
    *out = zone.len ? timegm(&parts) : mktime(&parts);
    return *out > 0;
}

static bool parse_valid_after(struct signer *signer, struct span value)
{
    return parse_time(value, &signer->valid_after);
}

static bool parse_valid_before(struct signer *signer, struct span value)
{
    return parse_time(value, &signer->valid_before);
}

static const struct {
    const char *name;
    bool (*parse)(struct signer *signer, struct span value);
} options[] = {
    {"namespaces", parse_namespaces},
    {"valid-after", parse_valid_after},
    {"valid-before", parse_valid_before},
};

/* This and the functions below return the line's flaw, or NULL. */
static const char *parse_option(struct signer *signer, struct span option, bool seen[])
{
    struct span name = take_field(&option, SPAN_LITERAL("="));

    if (span_is_nocase(name, "cert-authority")) {
        signer->is_authority = true;
        return option.len ? "gives cert-authority a value" : NULL;
    }
    for (size_t i = 0; i < COUNT(options); i++) {
        if (!span_is_nocase(name, options[i].name))
            continue;
        if (seen[i])
            return "gives an option twice";
        seen[i] = true;
        if (!span_skip(&option, SPAN_LITERAL("=")) || !unquote(&option) ||
            !options[i].parse(signer, option))
            return "has an option whose value is not like \"" LOG_NAMESPACE
                   "\" or \"20301231\", quotes included";
        return NULL;
    }
    return "has an option other than cert-authority, namespaces, valid-after and valid-before";
}

static const char *parse_options(struct signer *signer, struct span list)
{
    bool seen[COUNT(options)] = {false};
    const char *flaw;

    do {
        flaw = parse_option(signer, take_field(&list, SPAN_LITERAL(",")), seen);
    } while (!flaw && span_skip(&list, SPAN_LITERAL(",")));
    if (!flaw && signer->valid_before && signer->valid_before <= signer->valid_after)
        return "has a valid-before that is not later than its valid-after";
    return flaw;
}

static bool parse_key(struct span rest, struct arena *memory, struct span *key)
{
    AUTO_BUF struct buf decoded = {0};
    struct span type = take_word(&rest);

    if (!sshkey_from_words(&decoded, type, take_word(&rest)))
        return false;
    *key = arena_span(memory, buf_span(&decoded));
    return true;
}

/* The names are patterns, and one that starts with "!" only excludes. */
static bool names_somebody(struct span principals)
{
    for (struct span pattern; span_take_until(&principals, ',', &pattern);)
        if (pattern.len && pattern.data[0] != '!')
            return true;
    return false;
}

static const char *check_key(struct span key, struct arena *memory)
{
    AUTO_FREE char *flaw = sshkey_flaw(key);
    AUTO_FREE char *text = flaw ? xformat("has %s", flaw) : NULL;

    return text ? arena_copy(memory, text, strlen(text)) : NULL;
}

static const char *parse_line(struct signer *signer, struct span line, struct arena *memory)
{
    if (parse_key(line, memory, &signer->key))
        return "is a bare public key, as in a .pub file: the signer's name must come first";
    signer->principals = take_word(&line);
    const char *flaw = NULL;

    if (span_has(signer->principals, '"') && !unquote(&signer->principals))
        flaw = "has no name, or one with a stray quote";
    else if (!names_somebody(signer->principals))
        flaw = "names nobody: its name is empty, or starts with '!'";
    if (parse_key(line, memory, &signer->key))
        return flaw;
    struct span list = take_word(&line);

    if (!parse_key(line, memory, &signer->key))
        return "is not of the form 'NAME [OPTIONS] KEY-TYPE KEY'";
    return flaw ?: parse_options(signer, list);
}

bool signers_parse(struct signers *signers, struct span content)
{
    AUTO_BUF struct buf text = {0};
    struct span line;

    signers->source = DIGEST(content);
    if (!text_normalise(content, &text))
        return false;
    struct span rest = arena_span(&signers->memory, buf_span(&text));

    for (size_t number = 1; span_take_until(&rest, '\n', &line); number++) {
        struct signer signer = {.line = number};

        skip_blanks(&line);
        if (!line.len || line.data[0] == '#')
            continue;
        signer.flaw =
            parse_line(&signer, line, &signers->memory) ?: check_key(signer.key, &signers->memory);
        VEC_PUSH(&signers->lines, signer);
    }
    return true;
}

static bool explain(const struct signers *signers, const struct signer *signer, const char *why,
                    time_t when, struct finding *finding)
{
    return found(finding, VERDICT_UNTRUSTED, 0, "line %zu of %s has its key, but %s%s",
                 signer->line, signers->path, why,
                 when ? time_short((uint64_t)when * MICROS_PER_SECOND).text : "");
}

static bool holds(const struct signers *signers, const struct signer *signer, time_t now,
                  struct finding *finding)
{
    if (signer->flaw)
        return explain(signers, signer, signer->flaw, 0, finding);
    if (signer->other_namespace)
        return explain(signers, signer, "its namespaces do not include " LOG_NAMESPACE, 0, finding);
    if (signer->valid_after && now < signer->valid_after)
        return explain(signers, signer, "is not valid until ", signer->valid_after, finding);
    if (signer->valid_before && now > signer->valid_before)
        return explain(signers, signer, "expired at ", signer->valid_before, finding);
    return true;
}

static bool names(const struct signers *signers, const struct signer *signer, time_t now,
                  struct finding *finding)
{
    if (signer->is_authority)
        return explain(signers, signer, "cert-authority trusts only its certificates", 0, finding);
    return holds(signers, signer, now, finding);
}

struct span signer_name(const struct signer *signer, struct span key)
{
    struct sshcert cert;

    if (!signer->is_authority || !sshcert_parse(key, &cert))
        return signer->principals;
    for (struct span name; ssh_take_string(&cert.principals, &name);)
        if (name.len && list_matches(signer->principals, name))
            return name;
    return SPAN_LITERAL("");
}

static bool certifies(const struct signers *signers, const struct signer *signer, struct span key,
                      time_t now, struct finding *finding)
{
    struct sshcert cert;
    const char *why = NULL;

    if (!sshcert_parse(key, &cert) || !span_equal(cert.authority, signer->key) ||
        !holds(signers, signer, now, finding))
        return false;
    if (!cert.is_for_user)
        why = "is for a host";
    else if ((uint64_t)now < cert.valid_after)
        why = "is not valid yet";
    else if ((uint64_t)now >= cert.valid_before)
        why = "has expired; it must be valid when the log is checked";
    else if (!signer_name(signer, key).len)
        why = "has no principal that the line allows";
    return !why || found(finding, VERDICT_UNTRUSTED, 0,
                         "line %zu of %s has its authority, but its certificate %s", signer->line,
                         signers->path, why);
}

const struct signer *signers_find(const struct signers *signers, struct span key, time_t now,
                                  struct finding *finding)
{
    struct finding cause = {0};

    FOR_EACH(signer, &signers->lines)
        if (span_equal(signer->key, key)
                ? names(signers, signer, now, &cause)
                : signer->is_authority && certifies(signers, signer, key, now, &cause))
            return signer;
    found(&cause, VERDICT_UNTRUSTED, 0, "%s %s",
          sshcert_parse(key, &(struct sshcert){0}) ? "its certificate's authority is not in"
                                                   : "its signer is not in",
          signers->path);
    found_also(finding, &cause);
    return NULL;
}

void signers_free(struct signers *signers)
{
    free(signers->lines.at);
    arena_free(&signers->memory);
}
