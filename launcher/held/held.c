#include "launcher/held/held.h"

#include <stdlib.h>

#include "common/diag.h"
#include "launcher/kernel/question.h"
#include "launcher/policy/network.h"

bool is_same_server(const struct endpoint *a, const struct endpoint *b)
{
    return endpoints_equal(a, b) ||
           (a->port == b->port && is_localhost(&a->host) && is_localhost(&b->host));
}

static bool has_server(const endpoints *list, const struct endpoint *endpoint)
{
    FOR_EACH(known, list)
        if (is_same_server(known, endpoint))
            return true;
    return false;
}

void endpoints_add(endpoints *list, const struct endpoint *endpoint)
{
    if (!has_server(list, endpoint))
        VEC_PUSH(list, *endpoint);
}

bool credential_is_for(const struct credential *credential, const struct endpoint *host)
{
    return has_server(&credential->hosts, host);
}

bool credential_excludes_others(const struct credential *credential, const struct endpoint *host)
{
    return has_server(&(endpoints){credential->hosts.at, .len = credential->exclusive}, host);
}

const char *renewal_path(const struct credential *login, const struct endpoint *host)
{
    const char *place = login->fields[FIELD_RENEW], *path = strchr(place ?: "", '/');
    struct endpoint renewer;

    return path && endpoint_parse(span_at(place, (size_t)(path - place)), HTTPS_PORT, &renewer) &&
                   is_same_server(&renewer, host)
               ? path
               : NULL;
}

bool held_limits(const struct held *held, const struct endpoint *host)
{
    FOR_EACH(limit, &held->limits)
        if (is_same_server(&limit->host, host))
            return true;
    return false;
}

bool held_inspects(const struct held *held, const struct endpoint *host)
{
    FOR_EACH(credential, &held->credentials)
        if (credential_is_for(credential, host) || renewal_path(credential, host))
            return true;
    return held_limits(held, host);
}

endpoints held_inspected(const struct held *held)
{
    endpoints hosts = {0};

    FOR_EACH(credential, &held->credentials)
        FOR_EACH(host, &credential->hosts)
            endpoints_add(&hosts, host);
    FOR_EACH(limit, &held->limits)
        endpoints_add(&hosts, &limit->host);
    return hosts;
}

bool held_inspects_any(const struct held *held)
{
    endpoints hosts = held_inspected(held);

    free(hosts.at);
    return hosts.len;
}

/* An empty word stands for NULL. */
#define TEXTS_OF(credential) \
    { \
        &(credential).name, &(credential).value, &(credential).stand_in, &(credential).file, \
            &(credential).profile, &(credential).generation \
    }

static void encode_credential(struct credential credential, struct buf *words)
{
    const char **texts[] = TEXTS_OF(credential);

    FOR_EACH_IN_ARRAY(text, texts)
        word_add_str(words, **text ?: "");
    FOR_EACH_IN_ARRAY(field, credential.fields)
        word_add_str(words, *field ?: "");
    word_add_number(words, credential.exclusive);
    word_add_number(words, credential.hosts.len);
    FOR_EACH(host, &credential.hosts)
        word_add_str(words, endpoint_text(host).text);
}

void held_encode(const struct held *held, struct buf *words)
{
    word_add_str(words, buf_str(&held->authority));
    word_add_str(words, buf_str(&held->roots));
    word_add_number(words, held->credentials.len);
    FOR_EACH(credential, &held->credentials)
        encode_credential(*credential, words);
    FOR_EACH(limit, &held->limits) {
        word_add_str(words, endpoint_text(&limit->host).text);
        word_add_str(words, limit->rule);
    }
}

static const char *take_text(struct span *words)
{
    const char *word = word_take(words);

    return *word ? word : NULL;
}

static struct endpoint take_endpoint(struct span *words)
{
    struct endpoint endpoint;

    if (!endpoint_parse(span_str(word_take(words)), 0, &endpoint))
        die("the proxy was given a bad host");
    return endpoint;
}

static struct credential take_credential(struct span *words)
{
    struct credential credential = {0};
    const char **texts[] = TEXTS_OF(credential);

    FOR_EACH_IN_ARRAY(text, texts)
        **text = take_text(words);
    FOR_EACH_IN_ARRAY(field, credential.fields)
        *field = take_text(words);
    credential.exclusive = word_take_number(words);
    for (uint64_t left = word_take_number(words); left; left--)
        VEC_PUSH(&credential.hosts, take_endpoint(words));
    return credential;
}

void held_decode(struct span words, struct held *held)
{
    buf_add_str(&held->authority, word_take(&words));
    buf_add_str(&held->roots, word_take(&words));
    for (uint64_t left = word_take_number(&words); left; left--)
        VEC_PUSH(&held->credentials, take_credential(&words));
    while (words.len) {
        struct request_limit limit = {.host = take_endpoint(&words)};

        limit.rule = word_take(&words);
        VEC_PUSH(&held->limits, limit);
    }
}
