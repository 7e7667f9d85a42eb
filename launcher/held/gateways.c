#include "launcher/held/gateways.h"

#include "common/cleanup.h"

static const char *const makers[] = {"anthropic_", "openai_", "chatgpt_", "gemini_"};

static bool parse_url(const char *url, struct gateway *gateway)
{
    gateway->is_encrypted = strncasecmp(url, "https://", 8) == 0;
    if (!gateway->is_encrypted && strncasecmp(url, "http://", 7) != 0)
        return false;
    const char *host = strstr(url, "//") + 2;

    return endpoint_parse(span_at(host, strcspn(host, "/?#\\\"', \t\r\n}")),
                          gateway->is_encrypted ? HTTPS_PORT : HTTP_PORT, &gateway->host);
}

static bool names_gateway(const char *text, const char *name, const char *provider)
{
    FOR_EACH_IN_ARRAY(maker, makers) {
        size_t len = strlen(*maker);

        if ((size_t)(name - text) >= len && strncasecmp(name - len, *maker, len) == 0)
            return true;
    }
    return provider && provider < name;
}

void gateways_find(const char *text, gateway_list *found)
{
    const char *provider = strstr(text, "model_providers") ?: strstr(text, "\"provider\"");
    struct gateway gateway;

    for (const char *name = text; (name = strcasestr(name, "base")); name++) {
        const char *rest = name + strlen("base") + (name[strlen("base")] == '_');

        if (strncasecmp(rest, "url", 3) != 0 || !names_gateway(text, name, provider))
            continue;
        rest += strlen("url");
        if (parse_url(rest + strspn(rest, "\\\"' \t=:"), &gateway))
            VEC_PUSH(found, gateway);
    }
}

void gateways_find_in_settings(json_t *settings, gateway_list *found)
{
    const char *name;
    json_t *value;

    json_object_foreach(settings, name, value) {
        if (!json_is_string(value) && strcmp(name, "env") != 0 && !strstr(name, "provider"))
            continue;
        AUTO_JSON json_t *alone = json_pack("{s:O}", name, value);
        AUTO_FREE char *text = json_dumps(alone, JSON_COMPACT);

        gateways_find(text ?: "", found);
    }
}
