#include "launcher/held/gather.h"

#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/held/login_store.h"
#include "launcher/held/tokens.h"
#include "launcher/policy/environment.h"

#define SHORTEST_KEY 16

static struct endpoint endpoint_of(struct span checked)
{
    struct endpoint endpoint;

    if (!endpoint_parse(checked, HTTPS_PORT, &endpoint))
        die("'%.*s' is not a host", (int)checked.len, (const char *)checked.data);
    return endpoint;
}

struct credential login_of(const struct setting *entry, const struct places *places)
{
    struct credential login = {
        .name = xformat("%s:%s", entry->value, entry->fields[FIELD_ACCESS]),
        .file = xformat("%s/" LOGINS "/%s", places->state, entry->value),
        .profile = entry->profile,
    };

    memcpy(login.fields, entry->fields, sizeof(login.fields));
    login.stand_in = login_stand_in(&login, FIELD_ACCESS);
    for (struct span rest = span_str(entry->fields[FIELD_HOSTS]), host;
         span_take_word(&rest, &host);)
        VEC_PUSH(&login.hosts, endpoint_of(host));
    login.exclusive = login.hosts.len;
    return login;
}

static bool is_of_agent(const struct policy *policy, const char *profile)
{
    FOR_EACH(setting, &policy->list)
        if (setting->key == KEY_STATE && profile && strcmp(setting->profile ?: "", profile) == 0)
            return true;
    return false;
}

/* Returns one that the run could reach, and the proxy would send nothing for lack of TLS; or NULL.
 */
static const struct gateway *add_gateways(const struct gathering *self,
                                          struct credential *credential)
{
    const struct gateway *in_clear = NULL;

    FOR_EACH(gateway, self->gateways) {
        bool is_listed = host_rule_for(&self->rules->hosts, &gateway->host);

        if (!gateway_takes(gateway, credential))
            continue;
        if (is_this_machine(&gateway->host.host) ? is_listed : gateway->is_encrypted)
            endpoints_add(&credential->hosts, &gateway->host);
        else if (is_listed)
            in_clear = gateway;
    }
    return in_clear;
}

static bool has_credential(const struct held *held, const char *name)
{
    FOR_EACH(known, &held->credentials)
        if (strcmp(known->name, name) == 0)
            return true;
    return false;
}

static void expose(const struct gathering *self, const char *name, const char *value)
{
    if (strlen(value) >= SHORTEST_SECRET)
        secrets_add(self->secrets, name, value);
    environment_set(self->environment, name, value);
}

/* Returns whether the user has chosen a host for it, and not only a profile. */
static bool add_hosts(const struct policy *policy, struct credential *credential)
{
    bool is_chosen = false;

    FOR_EACH(setting, &policy->list) {
        if (setting->key != KEY_CREDENTIALS ||
            !span_is(named_item_of(setting->value).name, credential->name))
            continue;
        struct endpoint host = endpoint_of(named_item_of(setting->value).item);

        endpoints_add(&credential->hosts, &host);
        is_chosen |= !setting->profile;
    }
    credential->exclusive = credential->hosts.len;
    return is_chosen;
}

static char *value_of(const struct setting *setting, const char *name)
{
    struct span value = span_str(getenv(name) ?: "");

    while (span_ends(value, SPAN_LITERAL("\n")) || span_ends(value, SPAN_LITERAL("\r")))
        value.len--;
    value = span_trim(value);
    if (!value.len && strcmp(setting->origin, ORIGIN_FLAG) == 0)
        die("--credential: %s is not set; export it", name);
    if (!value.len && !setting->optional)
        note("warning: %s: %s is not set, so the run gets no stand-in for it", setting->title,
             name);
    return value.len ? xmemdup(value.data, value.len) : NULL;
}

/* Local models take a word such as "ollama" for a key, and answers must keep that word. */
static bool is_held_for_agent(const struct gathering *self, struct credential *credential)
{
    const struct gateway *in_clear = add_gateways(self, credential);

    if (in_clear)
        note("warning: the run gets %s itself, since your gateway %s has no TLS", credential->name,
             in_clear->host.host.text);
    return !in_clear && (credential->hosts.len == credential->exclusive ||
                         strlen(credential->value) >= SHORTEST_KEY);
}

static void hold(const struct gathering *self, const struct setting *setting, const char *name)
{
    struct credential credential = {name, value_of(setting, name),
                                    xformat(STAND_IN_PREFIX "%s", name),
                                    .profile = setting->profile};
    bool is_chosen = add_hosts(self->policy, &credential);

    if (!credential.value)
        return;
    if (!is_chosen && is_of_agent(self->policy, setting->profile) &&
        !is_held_for_agent(self, &credential)) {
        expose(self, name, credential.value);
        return;
    }
    if (!is_sendable(credential.value))
        die("%s: the value of %s is under %d bytes or has a line break, so it cannot be held; "
            "correct it, or pass it with --env",
            setting->title, name, SHORTEST_SECRET);
    environment_set(self->environment, name, credential.stand_in);
    VEC_PUSH(&self->held->credentials, credential);
}

static bool is_first_of_name(const struct policy *policy, const struct setting *setting)
{
    for (const struct setting *other = policy->list.at; other < setting; other++)
        if (other->key == setting->key &&
            span_equal(named_item_of(other->value).name, named_item_of(setting->value).name))
            return false;
    return true;
}

/* --secret and --env outrank a credential, and what they pass is then a secret. */
static void add_variable(const struct gathering *self, const struct setting *setting)
{
    struct span typed = named_item_of(setting->value).name;
    const char *name = xmemdup(typed.data, typed.len);
    const char *passed = environment_get(self->environment, name);

    if (!passed)
        hold(self, setting, name);
    else if (strlen(passed) >= SHORTEST_SECRET)
        secrets_add(self->secrets, name, passed);
    if (passed && !setting->profile)
        note("warning: %s: --secret or --env also names it, so the run gets the value",
             setting->title);
}

static bool reaches_run(const struct gathering *self, const char *value)
{
    FOR_EACH(entry, self->environment)
        if (strstr(strchr(*entry, '='), value) && !is_stand_in(*entry))
            return true;
    for (char **word = self->command; *word; word++)
        if (strstr(*word, value))
            return true;
    return false;
}

static void mask_held(const struct gathering *self, const struct credential *credential)
{
    if (!reaches_run(self, credential->value)) {
        secrets_add_held(self->secrets, credential->name, credential->value);
        return;
    }
    note("warning: the value of %s is in the command or in another variable, so the run can read "
         "it; in a command, write '$%s' in single quotes",
         credential->name, credential->name);
    secrets_add(self->secrets, credential->name, credential->value);
}

/* The user gave these to the run, so they are no credentials of someone else's. */
static void add_exposed(const struct gathering *self)
{
    FOR_EACH(name, &self->secrets->names) {
        const char *value = environment_get(self->environment, *name);

        if (value && !has_credential(self->held, *name))
            VEC_PUSH(&self->held->credentials,
                     (struct credential){*name, xstrdup(value), .stand_in = xstrdup(value)});
    }
}

static void add_limit(const struct gathering *self, const struct setting *setting)
{
    struct named_item pair = named_item_of(setting->value);
    struct request_limit limit = {endpoint_of(pair.name), (const char *)pair.item.data,
                                  setting->origin};

    if (!host_rule_for(&self->rules->hosts, &limit.host) && !setting->optional &&
        !held_limits(self->held, &limit.host))
        note("warning: %s: requests names %s, which is not listed; correct it, or add it to 'net'",
             setting->origin, endpoint_text(&limit.host).text);
    VEC_PUSH(&self->held->limits, limit);
}

/* git asks a helper once a server has refused it, and forges take a token as any user's password.
 */
static void offer_to_git(const struct gathering *self, const struct credential *credential)
{
    AUTO_FREE char *helper =
        xformat("!printf 'username=oauth2\\npassword=%s\\n'; :", credential->stand_in);

    FOR_EACH(host, &credential->hosts) {
        AUTO_FREE char *key = xformat("credential.https://%s.helper", endpoint_text(host).text);

        environment_add_git_setting(self->environment, key, helper);
    }
}

void held_gather(const struct gathering *self)
{
    FOR_EACH(entry, self->environment)
        gateways_find_in_variable(*entry, self->gateways);
    gateways_find_in_command(self->command, self->gateways);
    FOR_EACH(login, &self->held->credentials) {
        const struct gateway *in_clear = add_gateways(self, login);

        if (in_clear && login->generation)
            note("warning: your gateway %s has no TLS, so it will not get the held login",
                 in_clear->host.host.text);
    }
    FOR_EACH(setting, &self->policy->list) {
        if (setting->key == KEY_CREDENTIALS && is_first_of_name(self->policy, setting))
            add_variable(self, setting);
        if (setting->key == KEY_REQUESTS)
            add_limit(self, setting);
    }
    FOR_EACH(credential, &self->held->credentials)
        if (credential->value)
            mask_held(self, credential);
    FOR_EACH(credential, &self->held->credentials)
        if (credential->value && !is_of_agent(self->policy, credential->profile))
            offer_to_git(self, credential);
    add_exposed(self);
}
