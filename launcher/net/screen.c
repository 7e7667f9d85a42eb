#include "launcher/net/screen.h"

#include <sodium.h>
#include <stdlib.h>

#include "common/path.h"
#include "launcher/held/tokens.h"
#include "launcher/policy/request_rule.h"

#define CREDENTIAL_FIELDS \
    "authorization x-api-key x-goog-api-key api-key private-token job-token deploy-token " \
    "x-auth-token"
#define CREDENTIAL_PARAMETERS \
    "access-token oauth-token bearer-token private-token job-token api-key apikey"
#define GOOGLE_PARAMETERS "key $key"
/* With these, a server may take the request for one with another method or path. */
#define OVERRIDING_FIELDS \
    "x-http-method-override x-http-method x-method-override x-original-url x-rewrite-url"
#define OVERRIDING_PARAMETERS "-method $httpmethod"
#define DROPPED_FIELDS "host proxy-authorization proxy-connection upgrade http2-settings te trailer"

bool is_exclusive(const struct screening *self, const struct endpoint *host)
{
    FOR_EACH(usable, &self->usable)
        if (credential_excludes_others(usable->credential, host))
            return true;
    return false;
}

/* The run in which the user logged in has it, and so may a project's own files. */
static bool is_value(const struct usable *usable, struct span sent)
{
    return sent.len == strlen(usable->value) && !sodium_memcmp(sent.data, usable->value, sent.len);
}

static const struct usable *usable_for(const struct screening *self, struct span sent)
{
    FOR_EACH(usable, &self->usable)
        if (stand_in_matches(usable->credential->stand_in, sent) || is_value(usable, sent))
            return usable;
    return NULL;
}

/* Where the user's name is the key, a password could be someone else's key. */
static const struct usable *fill_in_basic(struct screening *self, struct span encoded,
                                          struct buf *value)
{
    AUTO_BUF struct buf sent = {0}, pair = {0}, spelled = {0};
    struct span password, user;

    if (!buf_add_unbase64(&sent, encoded))
        return NULL;
    password = buf_span(&sent);
    if (!span_take_until(&password, ':', &user))
        return NULL;
    const struct usable *as_password = usable_for(self, password);
    bool has_password = password.len > 1 && !span_is(password, "x-oauth-basic");
    const struct usable *found = as_password ?: has_password ? NULL : usable_for(self, user);

    if (!found)
        return NULL;
    buf_add(&pair, as_password ? user : span_str(found->value));
    buf_add_byte(&pair, ':');
    buf_add(&pair, as_password ? span_str(found->value) : password);
    buf_add_base64(&spelled, buf_span(&pair), true);
    buf_add(value, buf_span(&spelled));
    buf_truncate(&spelled, strcspn(buf_str(&spelled), "="));
    if (!is_exposed(found->credential))
        echo_mask_add(&self->mask, buf_str(&spelled));
    return found;
}

/* The field has a credential alone, or after a scheme such as "Bearer". */
static const struct usable *fill_in(struct screening *self, struct span sent, struct buf *value)
{
    const struct usable *found = usable_for(self, sent);
    struct span scheme;

    if (!found && span_take_word(&sent, &scheme)) {
        buf_add(value, scheme);
        buf_add_byte(value, ' ');
        if (span_is_nocase(scheme, "basic"))
            return fill_in_basic(self, span_trim(sent), value);
        found = usable_for(self, span_trim(sent));
    }
    if (found)
        buf_add_str(value, found->value);
    return found;
}

static enum reason add_credential(struct screening *self, struct http_field field,
                                  const struct endpoint *host)
{
    AUTO_BUF struct buf value = {0};
    const struct usable *found = fill_in(self, field.value, &value);

    if (!found && field.value.len && is_exclusive(self, host))
        return REASON_OTHER_CREDENTIAL;
    if (found && !is_exposed(found->credential) && !self->is_private)
        return REASON_CREDENTIAL_IN_CLEAR;
    if (found && (!self->used || is_exposed(self->used)))
        self->used = found->credential;
    http_add_field(&self->head,
                   (struct http_field){field.name, found ? buf_span(&value) : field.value});
    return NO_REASON;
}

static enum reason add_field(struct screening *self, struct http_field field,
                             const struct endpoint *host)
{
    /* A compressed answer could not be searched for the value. */
    bool is_dropped = http_field_is_among(&field, DROPPED_FIELDS) ||
                      (self->mask.values.len && http_field_is_among(&field, "accept-encoding"));

    if (http_field_is_among(&field, CREDENTIAL_FIELDS))
        return add_credential(self, field, host);
    /* The run gets none of this host's cookies, so one that it sends is of another session. */
    if (http_field_is_among(&field, "cookie") && field.value.len && is_exclusive(self, host))
        return REASON_OTHER_CREDENTIAL;
    if (http_field_is_among(&field, "upgrade") && span_is_nocase(field.value, "websocket"))
        return REASON_WEBSOCKET;
    if (http_field_is_among(&field, OVERRIDING_FIELDS) && held_limits(self->held, host))
        return REASON_AMBIGUOUS_REQUEST;
    if (!is_dropped)
        http_add_field(&self->head, field);
    return NO_REASON;
}

static enum reason judge_parameter(const struct screening *self, struct span parameter,
                                   const struct endpoint *host)
{
    AUTO_BUF struct buf name = {0}, value = {0};
    struct span typed;

    if (!span_take_until(&parameter, '=', &typed))
        return NO_REASON;
    add_percent_decoded(&name, typed);
    add_percent_decoded(&value, parameter);
    struct http_field field = {span_at(buf_str(&name), strcspn(buf_str(&name), "[")),
                               buf_span(&value)};
    bool is_credential = http_field_is_among(&field, CREDENTIAL_PARAMETERS) ||
                         (str_ends(host->host.text, ".googleapis.com") &&
                          http_field_is_among(&field, GOOGLE_PARAMETERS));

    if (is_credential && value.len && !usable_for(self, field.value) && is_exclusive(self, host))
        return REASON_OTHER_CREDENTIAL;
    return http_field_is_among(&field, OVERRIDING_PARAMETERS) && held_limits(self->held, host)
               ? REASON_AMBIGUOUS_REQUEST
               : NO_REASON;
}

static enum reason judge_query(const struct screening *self, const struct http_request *request)
{
    struct span query = request->path, path;
    enum reason refusal = NO_REASON;

    if (!span_take_until(&query, '?', &path))
        return NO_REASON;
    for (struct span group; !refusal && span_take_until(&query, '&', &group);)
        for (struct span one; !refusal && span_take_until(&group, ';', &one);)
            refusal = judge_parameter(self, one, &request->endpoint);
    return refusal;
}

static enum reason judge_path(struct screening *self, const struct http_request *request)
{
    enum path_reading reading = request_path_read(request->path, &self->path);
    bool is_limited = held_limits(self->held, &request->endpoint);

    if (reading == PATH_AMBIGUOUS || (is_limited && reading == PATH_DOUBTFUL))
        return REASON_AMBIGUOUS_REQUEST;
    FOR_EACH(limit, &self->held->limits)
        if (is_same_server(&limit->host, &request->endpoint) &&
            request_rule_allows(span_str(limit->rule), request->method, buf_str(&self->path)))
            return NO_REASON;
    return is_limited ? REASON_REQUEST_NOT_LISTED : NO_REASON;
}

void add_request_start(struct buf *out, const struct http_request *request, bool is_encrypted)
{
    struct endpoint_text host = endpoint_text(&request->endpoint);

    if (request->endpoint.port == (is_encrypted ? HTTPS_PORT : HTTP_PORT))
        *strrchr(host.text, ':') = '\0';
    buf_format(out, "%.*s %.*s %.*s\r\nHost: %s\r\n", (int)request->method.len,
               request->method.data, (int)request->path.len, request->path.data,
               (int)request->version.len, request->version.data, host.text);
}

enum reason screen_request(struct screening *self, const struct http_request *request)
{
    enum reason refusal = judge_path(self, request) ?: judge_query(self, request);
    struct span fields = request->fields;

    add_request_start(&self->head, request, self->is_encrypted);
    for (struct http_field field; !refusal && http_take_field(&fields, &field);)
        refusal = add_field(self, field, &request->endpoint);
    buf_add_str(&self->head, self->mask.values.len ? "Accept-Encoding: identity\r\n\r\n" : "\r\n");
    return refusal;
}

void screening_free(struct screening *self)
{
    free(self->usable.at);
    echo_mask_free(&self->mask);
    buf_free(&self->path);
    buf_free(&self->head);
}
