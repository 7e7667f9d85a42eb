#include "launcher/policy/environment.h"

#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/path.h"
#include "launcher/policy/decide.h"

#define STANDARD_PATH "/usr/local/bin:/usr/bin:/bin"

static const char *const harmless[] = {
    "COLORTERM",      "COLUMNS",     "LANG",
    "LANGUAGE",       "LC_ADDRESS",  "LC_ALL",
    "LC_COLLATE",     "LC_CTYPE",    "LC_IDENTIFICATION",
    "LC_MEASUREMENT", "LC_MESSAGES", "LC_MONETARY",
    "LC_NAME",        "LC_NUMERIC",  "LC_PAPER",
    "LC_TELEPHONE",   "LC_TIME",     "LINES",
    "LOGNAME",        "NO_COLOR",    "SHELL",
    "TERM",           "TZ",          "USER",
};

static char **find_variable(const strings *environment, const char *name)
{
    size_t len = strlen(name);

    FOR_EACH(entry, environment)
        if (strncmp(*entry, name, len) == 0 && (*entry)[len] == '=')
            return entry;
    return NULL;
}

void environment_set(strings *environment, const char *name, const char *value)
{
    char **known = find_variable(environment, name), *entry = xformat("%s=%s", name, value);

    if (known) {
        free(*known);
        *known = entry;
    } else {
        VEC_PUSH(environment, entry);
    }
}

/* An entry that is not pinned would shadow a usable program with one that cannot run. */
static void add_pinned_entries(struct buf *out, const struct rules *rules, struct span list)
{
    for (struct span entry; span_take_until(&list, ':', &entry);) {
        AUTO_FREE char *name = xmemdup(entry.data, entry.len);
        AUTO_FREE char *directory = name[0] == '/' ? realpath(name, NULL) : NULL;

        if (directory && (rights_at(rules, span_str(directory)) & FS_EXECUTE))
            buf_format(out, "%s%s", out->len ? ":" : "", name);
    }
}

void environment_add_defaults(strings *environment, const struct policy *policy,
                              const struct rules *rules)
{
    AUTO_BUF struct buf path = {0};

    FOR_EACH_IN_ARRAY(name, harmless) {
        const char *value = getenv(*name);

        if (value && policy_has(policy, PART_VARIABLES))
            environment_set(environment, *name, value);
    }
    add_pinned_entries(&path, rules, span_str(getenv("PATH") ?: ""));
    environment_set(environment, "PATH", path.len ? buf_str(&path) : STANDARD_PATH);
}

/* Clients disagree about the case, and curl reads only http_proxy in lower case. */
void environment_add_proxy(strings *environment, uint16_t port)
{
    static const char *const names[] = {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"};
    static const char own_servers[] = "localhost,127.0.0.1,::1,0.0.0.0,127.0.0.0/8";
    AUTO_FREE char *url = xformat("http://127.0.0.1:%u", port);

    FOR_EACH_IN_ARRAY(name, names)
        environment_set(environment, *name, url);
    environment_set(environment, "no_proxy", own_servers);
    environment_set(environment, "NO_PROXY", own_servers);
}

static const char *value_of(const strings *environment, const char *name)
{
    char **entry = find_variable(environment, name);

    return entry ? *entry + strlen(name) + 1 : NULL;
}

static void add_variable(strings *environment, const struct setting *setting)
{
    size_t len = strcspn(setting->value, "=");
    AUTO_FREE char *name = xmemdup(setting->value, len);
    const char *value = setting->value[len] ? setting->value + len + 1 : getenv(name);

    if (value)
        environment_set(environment, name, value);
    else if (!value_of(environment, name))
        note("warning: %s: it is not set, so the run does not get it", setting->title);
}

void environment_add_policy(strings *environment, const struct policy *policy,
                            struct secrets *secrets)
{
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_ENV)
            add_variable(environment, setting);
    FOR_EACH(setting, &policy->list) {
        if (setting->key != KEY_SECRETS)
            continue;
        if (!value_of(environment, setting->value))
            add_variable(environment, setting);
        const char *value = value_of(environment, setting->value);

        if (value && *value)
            secrets_add(secrets, setting->value, value);
    }
}

static char *search(struct span list, const char *name)
{
    for (struct span entry; span_take_until(&list, ':', &entry);) {
        AUTO_FREE char *directory = entry.len ? xmemdup(entry.data, entry.len) : xstrdup(".");
        AUTO_FREE char *path = path_join(directory, name);
        struct stat st;

        if (stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0)
            return xstrdup(path);
    }
    return NULL;
}

char *find_program(const strings *environment, const char *name)
{
    const char *path = value_of(environment, "PATH") ?: "";

    if (strchr(name, '/'))
        return xstrdup(name);
    /* A program that only the user's own PATH has is tried too: "not permitted" helps more. */
    return search(span_str(path), name) ?: search(span_str(getenv("PATH") ?: ""), name);
}
