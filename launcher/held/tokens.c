#include "launcher/held/tokens.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "launcher/policy/secrets.h"

#define MAX_LIFETIME_SECONDS 1e9

const struct token_kind token_kinds[TOKEN_KINDS] = {
    {FIELD_ACCESS, "access_token"}, {FIELD_REFRESH, "refresh_token"}, {FIELD_ID, "id_token"}};

bool is_sendable(const char *value)
{
    for (const char *c = value; *c; c++)
        if (iscntrl((uint8_t)*c))
            return false;
    return strlen(value) >= SHORTEST_SECRET;
}

bool is_stand_in(const char *text)
{
    return strstr(text, STAND_IN_PREFIX);
}

bool stand_in_matches(const char *stand_in, struct span sent)
{
    const uint8_t *dot =
        span_starts(sent, SPAN_LITERAL("eyJ")) ? memrchr(sent.data, '.', sent.len) : NULL;

    return span_is(sent, stand_in) ||
           (dot && span_is(span_at(dot + 1, sent.len - (size_t)(dot + 1 - sent.data)), stand_in));
}

char *login_stand_in(const struct credential *login, enum field field)
{
    char *stand_in = xformat(STAND_IN_PREFIX "%.*s-%s", (int)strcspn(login->name, "/"), login->name,
                             login->fields[field]);

    for (char *c = stand_in; *c; c++)
        *c = isalnum((uint8_t)*c) || *c == '_' ? *c : '-';
    return stand_in;
}

char *stand_in_like(const struct credential *login, enum field field, const char *token)
{
    AUTO_FREE char *stand_in = login_stand_in(login, field);
    const char *claims = strchr(token, '.'), *signature = claims ? strchr(claims + 1, '.') : NULL;
    bool is_web_token = signature && !strchr(signature + 1, '.') && strncmp(claims, ".eyJ", 4) == 0;

    return xformat("%.*s%s", is_web_token ? (int)(signature + 1 - token) : 0, token, stand_in);
}

/* Follows a path such as "tokens.access_token" to the object that has its last key. */
static json_t *holder_of(json_t *file, const char **path)
{
    for (const char *dot; (dot = strchr(*path, '.')); *path = dot + 1)
        file = json_object_getn(file, *path, (size_t)(dot - *path));
    return file;
}

static void set_field(json_t *file, const char *path, json_t *value)
{
    json_t *holder = path ? holder_of(file, &path) : NULL;

    json_object_set_new(holder, path, value);
}

const char *token_in(json_t *file, const struct credential *login, enum field field)
{
    const char *path = login->fields[field];
    json_t *holder = path ? holder_of(file, &path) : NULL;
    const char *token = json_string_value(json_object_get(holder, path));

    return token && is_sendable(token) && !is_stand_in(token) ? token : NULL;
}

bool has_tokens(json_t *file, const struct credential *login)
{
    return token_in(file, login, FIELD_ACCESS) || token_in(file, login, FIELD_REFRESH);
}

struct digest_hex tokens_generation(json_t *file, const struct credential *login)
{
    struct digest digest = DIGEST(span_str(token_in(file, login, FIELD_ACCESS) ?: ""),
                                  span_str(token_in(file, login, FIELD_REFRESH) ?: ""));

    return digest_hex(&digest);
}

void tokens_conceal(json_t *file, const struct credential *login)
{
    FOR_EACH_IN_ARRAY(kind, token_kinds) {
        const char *token = token_in(file, login, kind->field);
        AUTO_FREE char *stand_in = token ? stand_in_like(login, kind->field, token) : NULL;

        if (token)
            set_field(file, login->fields[kind->field], json_string(stand_in));
    }
}

static void move_token(json_t *file, const struct credential *login, json_t *answer,
                       const struct token_kind *kind)
{
    json_t *value = json_object_get(answer, kind->member);
    const char *token = json_string_value(value);

    if (!token || !login->fields[kind->field] || !is_sendable(token)) {
        json_object_del(answer, kind->member);
        return;
    }
    AUTO_FREE char *stand_in = stand_in_like(login, kind->field, token);

    set_field(file, login->fields[kind->field], json_incref(value));
    json_object_set_new(answer, kind->member, json_string(stand_in));
}

bool tokens_renew(json_t *file, const struct credential *login, json_t *answer, uint64_t now_micros)
{
    double lifetime = json_number_value(json_object_get(answer, "expires_in"));

    if (!is_sendable(json_string_value(json_object_get(answer, "access_token")) ?: ""))
        return false;
    FOR_EACH_IN_ARRAY(kind, token_kinds)
        move_token(file, login, answer, kind);
    if (lifetime > 0 && lifetime < MAX_LIFETIME_SECONDS)
        set_field(file, login->fields[FIELD_EXPIRES],
                  json_integer((json_int_t)(now_micros / 1000) + (json_int_t)(lifetime * 1000)));
    set_field(file, login->fields[FIELD_RENEWED], json_string(time_exact(now_micros).text));
    return true;
}
