/*
 * The registries that the user's settings name. Only known settings are copied, so no token is. A
 * mirror stands in for its public registry: a policy that lists neither stays without both.
 */
#include "launcher/carry/mirrors.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/carry/carry.h"

#define MAX_MIRRORS 100

/* The settings of one family of tools. */
struct family {
    struct carrier *carrier;
    const char *public_host;
    size_t hosts; /* that have been listed for it */
    struct buf text;
};

static bool has_only(struct span text, const char *punctuation)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum(text.data[i]) && !span_has(span_str(punctuation), text.data[i]))
            return false;
    return text.len <= PATH_MAX;
}

bool url_clean(struct span url, struct buf *out, struct endpoint *endpoint)
{
    const char *kind = span_skip(&url, SPAN_LITERAL("sparse+")) ? "sparse+" : "";
    bool is_secure = span_skip(&url, SPAN_LITERAL("https://"));
    struct span host, user;

    if (!is_secure && !span_skip(&url, SPAN_LITERAL("http://")))
        return false;
    bool has_path = span_has(url, '/');

    if (!span_take_until(&url, '/', &host))
        return false;
    while (span_has(host, '@') && span_take_until(&host, '@', &user))
        continue;
    /* An "@" in the path may end a password that has a slash. That of an npm scope starts a name.
     */
    for (size_t i = 1; i < url.len; i++)
        if (url.data[i] == '@' && url.data[i - 1] != '/')
            return false;
    if (!has_only(url, "/._~%+-@") ||
        !endpoint_parse(host, is_secure ? HTTPS_PORT : HTTP_PORT, endpoint))
        return false;
    buf_format(out, "%shttp%s://", kind, is_secure ? "s" : "");
    buf_add(out, host);
    buf_add_str(out, has_path ? "/" : "");
    buf_add(out, url);
    return true;
}

static bool lists(const struct policy *policy, const char *host)
{
    struct host_pattern pattern;
    struct endpoint endpoint;

    if (!endpoint_parse(span_str(host), HTTPS_PORT, &endpoint))
        return false;
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_NET && pattern_parse(span_str(setting->value), &pattern) &&
            pattern_matches(&pattern, &endpoint))
            return true;
    return false;
}

static bool list_host(struct family *family, const char *host, const char *origin)
{
    struct carrier *carrier = family->carrier;

    if (lists(carrier->policy, host))
        return true;
    if (!lists(carrier->policy, family->public_host))
        return false;
    if (family->hosts == MAX_MIRRORS) {
        carry_warning(carrier,
                      "the run gets only the first %d mirrors of %s; list others with --net",
                      MAX_MIRRORS, family->public_host);
        return false;
    }
    if (!project_accepts(carrier, ENCLOG__ACCESS__NET, host)) {
        carry_warning(carrier,
                      "%s: the project's require.yml rules out %s, so the run does not get "
                      "that mirror; '--without mirrors' says so too",
                      origin, host);
        return false;
    }
    family->hosts++;
    policy_add(carrier->policy,
               (struct setting){KEY_NET, .value = host, .origin = origin, .title = origin});
    return true;
}

static void warn_of_credential(struct family *family, const char *origin, const char *host)
{
    carry_warning(family->carrier,
                  "%s: the run gets the mirror %s without your credential; if it needs one, use "
                  "--secret, or '--without mirrors'",
                  origin, host);
}

/* Appends the URL, and lists its host. */
static bool carry_url(struct family *family, struct span url, const char *origin, struct buf *out)
{
    AUTO_BUF struct buf clean = {0};
    struct endpoint endpoint;

    if (!url_clean(url, &clean, &endpoint)) {
        if (lists(family->carrier->policy, family->public_host))
            carry_warning(family->carrier,
                          "%s: the run does not get this mirror, as it is no plain "
                          "http or https URL; give it with --env and --net",
                          origin);
        return false;
    }
    if (!list_host(family, endpoint_text(&endpoint).text, origin))
        return false;
    if (clean.len != url.len)
        warn_of_credential(family, origin, endpoint.host.text);
    buf_add(out, buf_span(&clean));
    return true;
}

/* For a variable that holds a list. Go's has these two words besides URLs. */
static void carry_urls(struct family *family, const struct config_entry *entry,
                       const char *variable, const char *separator)
{
    if (!entry)
        return;
    AUTO_FREE char *words = xstrdup(entry->value);
    AUTO_BUF struct buf value = {0};
    bool has_url = false;
    char *rest;

    for (char *word = strtok_r(words, " \t\n,|", &rest); word;
         word = strtok_r(NULL, " \t\n,|", &rest)) {
        size_t before = value.len;

        buf_add_str(&value, before ? separator : "");
        if (strcmp(word, "direct") == 0 || strcmp(word, "off") == 0)
            buf_add_str(&value, word);
        else if (carry_url(family, span_str(word), entry->origin, &value))
            has_url = true;
        else
            buf_truncate(&value, before);
    }
    if (has_url)
        carry_variable(family->carrier, variable, buf_str(&value), entry->origin);
}

static void carry_certificate(struct family *family, const struct config_entry *entry,
                              const char *variable)
{
    if (entry)
        VEC_PUSH(
            &family->carrier->carried->certificates,
            (struct config_entry){xstrdup(variable),
                                  expand_home(entry->value, family->carrier->sources.places->home),
                                  xstrdup(entry->origin)});
}

static bool carries_mirrors(const struct family *family)
{
    return policy_has(family->carrier->policy, PART_MIRRORS);
}

/* Whether the entry has such a name, and no later one overrides it. */
static bool is_setting(const config_entries *entries, const struct config_entry *entry,
                       const char *pattern)
{
    return fnmatch(pattern, entry->name, 0) == 0 && has_only(span_str(entry->name), "@:._-/") &&
           config_find(entries, entry->name) == entry;
}

static void add_preset(struct family *family, const char *name, bool can_repeat)
{
    if (family->text.len)
        VEC_PUSH(&family->carrier->carried->presets,
                 (struct preset){name, xstrdup(buf_str(&family->text)), can_repeat});
    buf_free(&family->text);
}

/* "//HOST/:_authToken=${NAME}" is no secret itself, and works if the run is given NAME. */
static void carry_npm_credentials(struct family *family, const char *url)
{
    const config_entries *entries = &family->carrier->npm;
    const char *host = strstr(url, "//") + 2;
    AUTO_FREE char *name = xmemdup(host, strcspn(host, "/"));
    AUTO_FREE char *pattern = xformat("//%s/*:_*", name);

    FOR_EACH(entry, entries) {
        struct span value = span_str(entry->value);

        if (!is_setting(entries, entry, pattern))
            continue;
        if (span_skip(&value, SPAN_LITERAL("${")) && span_ends(value, SPAN_LITERAL("}")) &&
            policy_find(family->carrier->policy, KEY_SECRETS, span_head(value, value.len - 1)))
            buf_format(&family->text, "%s=%s\n", entry->name, entry->value);
        else if (strcmp(name, family->public_host) != 0)
            warn_of_credential(family, entry->origin, name);
    }
}

static void carry_npm(struct family *family)
{
    const config_entries *entries = &family->carrier->npm;

    carry_certificate(family, config_find(entries, "cafile"), "npm_config_cafile");
    /* pnpm 12 takes the setting from no variable. */
    carry_certificate(family, config_find(entries, "cafile"), "NODE_EXTRA_CA_CERTS");
    FOR_EACH(entry, entries) {
        AUTO_BUF struct buf url = {0};

        if (carries_mirrors(family) && policy_has(family->carrier->policy, PART_HOME) &&
            (is_setting(entries, entry, "registry") || is_setting(entries, entry, "@*:registry")) &&
            carry_url(family, span_str(entry->value), entry->origin, &url)) {
            buf_format(&family->text, "%s=%s\n", entry->name, buf_str(&url));
            carry_npm_credentials(family, buf_str(&url));
        }
    }
    add_preset(family, ".npmrc", true);
}

static const struct config_entry *pip_setting(config_entries *entries, const char *key,
                                              const char *variable)
{
    AUTO_FREE char *own = xformat("install.%s", key), *global = xformat("global.%s", key);

    config_add_variable(entries, own, variable);
    return config_find(entries, own) ?: config_find(entries, global);
}

static void carry_pip(struct family *family)
{
    static const struct {
        const char *key, *variable;
    } indexes[] = {{"index-url", "PIP_INDEX_URL"},
                   {"extra-index-url", "PIP_EXTRA_INDEX_URL"},
                   {"uv-index-url", "UV_INDEX_URL"},
                   {"uv-default-index", "UV_DEFAULT_INDEX"},
                   {"uv-extra-index-url", "UV_EXTRA_INDEX_URL"}};
    struct carrier *carrier = family->carrier;
    AUTO_FREE char *config = xdg_directory("XDG_CONFIG_HOME", ".config");
    AUTO_CONFIG config_entries entries = {0};

    read_settings(carrier, &entries, carrier->sources.places->home, ".pip/pip.conf", DIALECT_PIP);
    read_settings(carrier, &entries, config, getenv("PIP_CONFIG_FILE") ?: "pip/pip.conf",
                  DIALECT_PIP);
    carry_certificate(family, pip_setting(&entries, "cert", "PIP_CERT"), "PIP_CERT");
    if (!carries_mirrors(family))
        return;
    FOR_EACH_IN_ARRAY(index, indexes)
        carry_urls(family, pip_setting(&entries, index->key, index->variable), index->variable,
                   " ");
    const struct config_entry *trusted = pip_setting(&entries, "trusted-host", "PIP_TRUSTED_HOST");

    /* pip ignores an http mirror without it. */
    if (trusted && has_only(span_str(trusted->value), ".:-_[] "))
        carry_variable(carrier, "PIP_TRUSTED_HOST", trusted->value, trusted->origin);
}

/* cargo stops at a name that nothing defines, so a reference goes only with what it names. */
static void carry_cargo_reference(struct family *family, const struct config_entry *entry)
{
    AUTO_FREE char *source = xformat("\nsource.%s.", entry->value);
    AUTO_FREE char *registry = xformat("\nregistries.%s.", entry->value);

    if (has_only(span_str(entry->value), "_-") &&
        (strstr(buf_str(&family->text), source) || strstr(buf_str(&family->text), registry)))
        buf_format(&family->text, "\n%s = \"%s\"", entry->name, entry->value);
}

static void carry_cargo(struct family *family)
{
    AUTO_FREE char *home = xdg_directory("CARGO_HOME", ".cargo");
    AUTO_CONFIG config_entries entries = {0};

    read_settings(family->carrier, &entries, home, "config", DIALECT_TOML);
    if (!entries.len)
        read_settings(family->carrier, &entries, home, "config.toml", DIALECT_TOML);
    carry_certificate(family, config_find(&entries, "http.cainfo"), "CARGO_HTTP_CAINFO");
    if (!carries_mirrors(family) || !policy_has(family->carrier->policy, PART_HOME))
        return;
    FOR_EACH(entry, &entries) {
        AUTO_BUF struct buf url = {0};

        if ((is_setting(&entries, entry, "source.*.registry") ||
             is_setting(&entries, entry, "registries.*.index")) &&
            has_only(span_str(entry->name), "._-") &&
            carry_url(family, span_str(entry->value), entry->origin, &url))
            buf_format(&family->text, "\n%s = \"%s\"", entry->name, buf_str(&url));
    }
    FOR_EACH(entry, &entries)
        if (has_only(span_str(entry->name), "._-") &&
            (is_setting(&entries, entry, "source.*.replace-with") ||
             is_setting(&entries, entry, "registry.default")))
            carry_cargo_reference(family, entry);
    add_preset(family, ".cargo/config.toml", false);
}

static void carry_go(struct family *family)
{
    AUTO_FREE char *config = xdg_directory("XDG_CONFIG_HOME", ".config");
    AUTO_CONFIG config_entries entries = {0};

    if (!carries_mirrors(family))
        return;
    read_settings(family->carrier, &entries, config, "go/env", DIALECT_NPM);
    config_add_variable(&entries, "GOPROXY", "GOPROXY");
    carry_urls(family, config_find(&entries, "GOPROXY"), "GOPROXY", ",");
}

void carry_mirrors(struct carrier *carrier)
{
    static const struct {
        const char *tools, *public_host;
        void (*carry)(struct family *family);
    } families[] = {
        {NPM_CLIENTS, "registry.npmjs.org", carry_npm},
        {"python3 python pip pip3 uv", "pypi.org", carry_pip},
        {"cargo", "index.crates.io", carry_cargo},
        {"go", "proxy.golang.org", carry_go},
    };

    FOR_EACH_IN_ARRAY(known, families)
        if (named_tool(carrier->policy, known->tools))
            known->carry(&(struct family){carrier, .public_host = known->public_host});
}
