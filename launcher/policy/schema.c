#include "launcher/policy/schema.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "common/host.h"
#include "common/path.h"
#include "common/spelling.h"
#include "launcher/policy/credential.h"
#include "launcher/policy/path_pattern.h"
#include "launcher/policy/request_rule.h"

#define MAX_NAME_SIZE 64

const char *const part_names[PART_COUNT] = {PART_NAMES};

static char *check_path(const char *value)
{
    return *value ? NULL : xstrdup("the path is empty; '.' is the directory itself");
}

static char *check_pattern(const char *value)
{
    return path_pattern_problem(value);
}

static char *check_key(const char *value)
{
    /* The message must not repeat what may be a private key. */
    if (!*value || strchr(value, '\n') || strstr(value, " AAAA"))
        return xstrdup("give the path of a key's file, such as ~/.ssh/id_ed25519");
    return NULL;
}

static char *check_witness(const char *value)
{
    if (*value && *value != '-' && !strpbrk(value, "\n\t"))
        return NULL;
    return xstrdup("give the name of a git remote, such as origin, or a URL");
}

static char *too_long(const char *name, int most)
{
    return xformat("'%.40s...' is longer than the %d bytes that this name can be", name, most);
}

static char *check_host(const char *value)
{
    struct host_pattern pattern;

    if (pattern_parse(span_str(value), &pattern))
        return NULL;
    if (strlen(value) > MAX_HOST_NAME)
        return too_long(value, MAX_HOST_NAME);
    return xformat("'%.80s' is not a host; %s", value, pattern_advice(span_str(value)));
}

static char *check_variable(const char *value)
{
    int len = (int)strcspn(value, "=");

    if (len && (int)strcspn(value, " \t\n,*$") >= len && !isdigit((uint8_t)value[0]))
        return NULL;
    return xformat("'%.*s' is not a variable's name; write NAME or NAME=VALUE, once for each",
                   len < 80 ? len : 80, value);
}

/* These messages never repeat what may be the secret itself. */
static char *check_secret(const char *value)
{
    AUTO_FREE char *problem = check_variable(value);

    if (problem || strchr(value, '='))
        return xstrdup("give only a variable's NAME, once for each, and export its value");
    return NULL;
}

static char *check_part(const char *value)
{
    struct guess guess = {.typed = value};
    AUTO_BUF struct buf all = {0};

    FOR_EACH_IN_ARRAY(name, part_names) {
        if (strcmp(value, *name) == 0)
            return NULL;
        guess_offer(&guess, *name, *name);
        buf_format(&all, "%s%s", all.len ? ", " : "", *name);
    }
    if (guess.meant)
        return xformat("the defaults have no part '%s'; did you mean '%s'?", value, guess.meant);
    return xformat("the defaults have no part '%.80s'; choose from %s", value, buf_str(&all));
}

static bool is_name(struct span name, const char *punctuation)
{
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum(name.data[i]) && name.data[i] != '_' &&
            !(i && strchr(punctuation, name.data[i])))
            return false;
    return name.len && name.len <= MAX_NAME_SIZE;
}

static char *check_profile(const char *value)
{
    if (strlen(value) > MAX_NAME_SIZE && !strchr(value, '/'))
        return too_long(value, MAX_NAME_SIZE);
    if (is_name(span_str(value), ".-+"))
        return NULL;
    return xformat("'%.80s' is not a profile's name; %s", value,
                   strchr(value, '/') ? "give a file with --policy"
                                      : "name each by itself, as 'enclos profiles' lists them");
}

static char *check_tool(const char *value)
{
    if (*value && !strpbrk(value, "/, "))
        return NULL;
    return xformat("'%.80s' is not a program's name; name each by itself, or pin its directory",
                   value);
}

static char *check_state(const char *value)
{
    if (strlen(value) > MAX_NAME_SIZE)
        return too_long(value, MAX_NAME_SIZE);
    if (is_name(span_str(value), "") && !isdigit((uint8_t)value[0]))
        return NULL;
    return xformat("'%.80s' is not a variable's name; give the one that tells the program where "
                   "to keep its state",
                   value);
}

struct named_item named_item_of(const char *value)
{
    size_t len = strcspn(value, "=");

    return (struct named_item){span_at(value, len), span_str(value + len + (value[len] != '\0'))};
}

char *check_exact_host(struct span text)
{
    AUTO_FREE char *host = xmemdup(text.data, text.len);

    if (span_starts(text, SPAN_LITERAL("*.")))
        return xformat("'%.80s' is a wildcard; name each host by itself", host);
    return check_host(host);
}

/* Someone may have typed the value after the "=", so that is never repeated. */
static char *check_credential(const char *value)
{
    struct named_item pair = named_item_of(value);
    struct host_pattern host;

    if (!is_name(pair.name, "") || isdigit(pair.name.data[0]) || !pair.item.len)
        return xstrdup("write VAR=HOST, with the variable's name and not its value");
    if (!pattern_parse(pair.item, &host))
        return xformat("what follows the '=' is not a host; %s", pattern_advice(pair.item));
    if (!host.endpoint.host.is_address && !span_has(pair.item, '.') &&
        find_credential(pair.item, &(struct span){0}))
        return xstrdup("what follows the '=' is a host, not the value; export the value");
    return check_exact_host(pair.item);
}

static char *check_request(const char *value)
{
    struct named_item pair = named_item_of(value);
    const char *problem = pair.item.len ? request_rule_problem(pair.item) : NULL;

    return problem ? xformat("'%.80s': %s", (const char *)pair.item.data, problem)
                   : check_exact_host(pair.name);
}

bool leads_down(struct span path)
{
    bool good = path.len && !span_ends(path, SPAN_LITERAL("/"));

    for (struct span name; span_take_until(&path, '/', &name);)
        good &= name.len && !span_is(name, ".") && !span_is(name, "..");
    return good;
}

static char *check_state_file(const char *value)
{
    if (strchr(value, '/') && leads_down(span_str(value)))
        return NULL;
    return xformat("'%.80s' is not a file of a state directory; write VARIABLE/FILE", value);
}

static char *check_state_path(const char *value)
{
    return strchr(value, '/') ? check_state_file(value) : check_state(value);
}

const char *const field_names[FIELD_COUNT] = {"text",    "from",   "names",   "keys", "reference",
                                              "when",    "access", "refresh", "id",   "expires",
                                              "renewed", "hosts",  "renew"};

const struct key_info keys[KEY_COUNT] = {KEY_ROWS};
