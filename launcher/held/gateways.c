#include "launcher/held/gateways.h"

#include "common/cleanup.h"
#include "common/path.h"

#define CODEX_PROVIDERS "model_providers"

/* How the names of settings start, for the credentials of each domain. */
static const struct {
    const char *domain, *word;
} makers[] = {
    {"anthropic.com", "anthropic"}, {"openai.com", "openai"},        {"openai.com", "chatgpt"},
    {"googleapis.com", "google"},   {"openrouter.ai", "openrouter"}, {"opencode.ai", "opencode"},
};

static bool parse_url(const char *url, struct gateway *gateway)
{
    gateway->is_encrypted = strncasecmp(url, "https://", 8) == 0;
    if (!gateway->is_encrypted && strncasecmp(url, "http://", 7) != 0)
        return false;
    const char *host = strstr(url, "//") + 2;

    return endpoint_parse(span_at(host, strcspn(host, "/?#\\\"', \t\r\n}")),
                          gateway->is_encrypted ? HTTPS_PORT : HTTP_PORT, &gateway->host);
}

static void add_first(const char *text, const char *name, const char *details, gateway_list *found)
{
    struct gateway gateway;

    while ((text = strcasestr(text, "base"))) {
        text += strlen("base") + (text[strlen("base")] == '_');
        if (strncasecmp(text, "url", 3) == 0 &&
            parse_url(text + 3 + strspn(text + 3, "\"' \t=:"), &gateway)) {
            gateway.name = xstrdup(name);
            gateway.details = xstrdup(details);
            VEC_PUSH(found, gateway);
            return;
        }
    }
}

void gateways_find_in_variable(const char *entry, gateway_list *found)
{
    AUTO_FREE char *name = xmemdup(entry, strcspn(entry, "="));
    AUTO_JSON json_t *settings =
        str_ends(name, "_CONFIG_CONTENT") ? json_loads(entry + strlen(name) + 1, 0, NULL) : NULL;

    if (strcasestr(name, "_BASE_URL"))
        add_first(entry, name, "", found);
    gateways_find_in_settings(settings, found);
}

/* Codex sends its usual credential to a provider that names no other. */
static const char *provider_name(const char *name, const char *details, bool is_of_codex)
{
    return is_of_codex && !strstr(details, "env_key") ? "openai" : name;
}

void gateways_find_in_command(char **command, gateway_list *found)
{
    AUTO_BUF struct buf providers = {0};

    for (char **word = command; *word; word++)
        buf_add_str(&providers, strstr(*word, CODEX_PROVIDERS) ?: "");
    for (char **word = command; *word; word++) {
        if (strstr(*word, CODEX_PROVIDERS))
            add_first(*word, provider_name("", buf_str(&providers), true), buf_str(&providers),
                      found);
        else if (strchr(*word, '='))
            gateways_find_in_variable(*word, found);
    }
}

static void find_in_strings(json_t *object, gateway_list *found)
{
    const char *name;
    json_t *value;

    json_object_foreach(object, name, value) {
        AUTO_FREE char *entry = xformat("%s=%s", name, json_string_value(value) ?: "");

        if (strcasestr(name, "_BASE_URL"))
            add_first(entry, name, "", found);
    }
}

void gateways_find_in_settings(json_t *settings, gateway_list *found)
{
    json_t *of_codex = json_object_get(settings, CODEX_PROVIDERS), *value;
    json_t *providers = of_codex ?: json_object_get(settings, "provider");
    const char *name;

    find_in_strings(settings, found);
    find_in_strings(json_object_get(settings, "env"), found);
    json_object_foreach(providers, name, value) {
        AUTO_FREE char *details = json_dumps(value, JSON_COMPACT);

        if (details)
            add_first(details, provider_name(name, details, of_codex), details, found);
    }
}

bool gateway_takes(const struct gateway *gateway, const struct credential *credential)
{
    FOR_EACH_IN_ARRAY(maker, makers)
        for (size_t i = 0; i < credential->exclusive; i++)
            if (str_ends(credential->hosts.at[i].host.text, maker->domain) &&
                strncasecmp(gateway->name, maker->word, strlen(maker->word)) == 0)
                return true;
    return strstr(gateway->details, credential->name);
}
