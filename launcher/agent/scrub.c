#include "launcher/agent/scrub.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "common/path.h"
#include "launcher/policy/credential.h"
#include "launcher/policy/secrets.h"

#define SHORTEST_RANDOM 16
#define GOOGLE_TOKEN_PREFIX "ya29."
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define VARIABLE_TABLES "env environment set"
#define HEADER_TABLES "headers http_headers query_params"
#define SERVER_TABLES "mcpServers mcp_servers mcp"
#define SECRET_WORDS "apikey authorization bearer cookie passphrase passwd password secret token"
/* Elsewhere these name a key on the keyboard, or a way to log in. */
#define SECRET_WORDS_OF_VARIABLES "auth credential credentials dsn key pass pat pw pwd"

static bool is_among(struct span word, const char *words)
{
    for (struct span rest = span_str(words), known; span_take_word(&rest, &known);)
        if (known.len == word.len &&
            strncasecmp((const char *)known.data, (const char *)word.data, word.len) == 0)
            return true;
    return false;
}

/* Removes the last word of a name in any style, as in API_KEY, api-key and apiKey. */
static struct span take_last_word(struct span *name)
{
    while (name->len && !isalnum(name->data[name->len - 1]))
        name->len--;
    size_t end = name->len;

    while (name->len && isalnum(name->data[name->len - 1])) {
        name->len--;
        if (name->len && isupper(name->data[name->len]) && islower(name->data[name->len - 1]))
            break;
    }
    return span_at(name->data + name->len, end - name->len);
}

/* As PGPASSWORD does. */
static bool ends_in_secret_word(struct span word)
{
    for (size_t i = 0; i < word.len; i++)
        if (is_among(span_at(word.data + i, word.len - i), SECRET_WORDS))
            return true;
    return false;
}

static bool names_secret(const char *name, bool is_variable)
{
    struct span rest = span_str(name), last = take_last_word(&rest);

    if (ends_in_secret_word(last) || (is_variable && is_among(last, SECRET_WORDS_OF_VARIABLES)))
        return true;
    return is_among(last, "key") && is_among(take_last_word(&rest), "access api private secret");
}

/* As PASSWORD_OF_STAGING does, but so does TOKEN_LIMIT. */
static bool mentions_secret(const char *name)
{
    for (struct span rest = span_str(name); rest.len;)
        if (ends_in_secret_word(take_last_word(&rest)))
            return true;
    return false;
}

static bool starts_with_uuid(const uint8_t *text, size_t len)
{
    static const char form[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    size_t i = 0;

    while (i < len && form[i] && (form[i] == '-' ? text[i] == '-' : isxdigit(text[i])))
        i++;
    return !form[i];
}

/* A UUID, or a long run of letters and digits, as keys have and words do not. */
static bool has_random_part(struct span text)
{
    size_t letters = 0, digits = 0;

    for (size_t i = 0; i < text.len; i++) {
        bool goes_on = isalnum(text.data[i]);

        if (starts_with_uuid(text.data + i, text.len - i))
            return true;
        letters = goes_on ? letters + !isdigit(text.data[i]) : 0;
        digits = goes_on ? digits + !!isdigit(text.data[i]) : 0;
        if (letters && digits && letters + digits >= SHORTEST_RANDOM)
            return true;
    }
    return false;
}

static bool is_unmistakable(const char *kind, struct span value, struct span after)
{
    if (strcmp(kind, ASSIGNED_CREDENTIAL) == 0)
        return has_random_part(value) &&
               (!span_has(value, '.') || span_starts(value, SPAN_LITERAL(GOOGLE_TOKEN_PREFIX)));
    /* Any JSON in base64 starts as a web token does, a source map for one. */
    return strcmp(kind, WEB_TOKEN) != 0 || span_starts(after, SPAN_LITERAL("."));
}

/* The lines of a PEM file between its two marks. */
static struct span key_after(struct span rest)
{
    static const char mark[] = " KEY-----", digits[] = LETTERS "0123456789+/=\r\n\\ ";

    span_skip(&rest, SPAN_LITERAL(mark));
    struct span key = span_at(rest.data, 0);

    while (key.len < rest.len && span_has(SPAN_LITERAL(digits), rest.data[key.len]))
        key.len++;
    if (!span_starts(span_at(rest.data + key.len, rest.len - key.len), SPAN_LITERAL("-----END")))
        key.len = 0;
    return key;
}

static bool is_in_web_token(uint8_t byte)
{
    return isalnum(byte) || byte == '-' || byte == '_' || byte == '.';
}

/* A hook may search for credentials, or a prompt speak of them. The value follows a name. */
static bool is_pattern_or_prose(struct span value)
{
    bool is_word = value.data[-1] == ' ';

    for (size_t i = 0; i < value.len; i++)
        is_word &= islower(value.data[i]) != 0;
    return is_word || span_has(SPAN_LITERAL("[\\.*^"), value.data[0]);
}

/* Says whether to replace the value, which it extends where find_credential() gives the start. */
static bool judge(const char *kind, struct span *value, struct span after, bool only_unmistakable)
{
    if (strcmp(kind, PRIVATE_KEY) == 0) {
        *value = key_after(after);
        return has_random_part(*value);
    }
    if (strcmp(kind, ASSIGNED_CREDENTIAL) == 0 && is_pattern_or_prose(*value))
        return false;
    if (only_unmistakable && !is_unmistakable(kind, *value, after))
        return false;
    for (size_t i = 0; span_starts(*value, SPAN_LITERAL("eyJ")) && i < after.len &&
                       is_in_web_token(after.data[i]);
         i++)
        value->len++;
    return true;
}

static void mask(struct span text, bool only_unmistakable, struct buf *out)
{
    struct span value, taken;

    for (const char *kind; (kind = find_credential(text, &value));) {
        size_t end = (size_t)(value.data - text.data) + value.len;
        bool is_masked =
            judge(kind, &value, span_at(text.data + end, text.len - end), only_unmistakable);

        /* What follows a telling name may be a credential of another kind. */
        if (!is_masked && strcmp(kind, ASSIGNED_CREDENTIAL) == 0)
            value.len = 0;
        if (!span_take(&text, (size_t)(value.data - text.data) + value.len, &taken))
            break;
        buf_add(out, span_head(taken, taken.len - (is_masked ? value.len : 0)));
        buf_add_str(out, is_masked ? LEFT_OUT : "");
    }
    buf_add(out, text);
}

void scrub_text(struct span text, struct buf *out)
{
    mask(text, true, out);
}

/* As in "${TOKEN}" and "Bearer {env:TOKEN}", but not "${TOKEN:-default}" or "pa$sword". */
static bool is_only_reference(const char *text)
{
    const char *last = strrchr(text, ' ');
    struct span word = span_str(last ? last + 1 : text), scheme = span_at(text, 0);

    if (last)
        scheme.len = (size_t)(last - text);
    if (last && !is_among(scheme, "basic bearer token"))
        return false;
    if (span_starts(word, SPAN_LITERAL("{file:")) || span_starts(word, SPAN_LITERAL("{env:")))
        return true;
    if (!span_skip(&word, SPAN_LITERAL("$")))
        return false;
    bool is_braced = span_skip(&word, SPAN_LITERAL("{"));
    size_t len =
        strspn((const char *)word.data,
               is_braced ? LETTERS "0123456789_." : "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    const char *end = (const char *)word.data + len;

    return len && (is_braced ? strcmp(end, "}") == 0 || strcmp(end, ":-}") == 0 : !*end);
}

struct scope {
    const struct scrub *scrub;
    struct server *server; /* that the value belongs to, or NULL */
    json_t *definition;    /* of that server */
    const char *table;     /* the name of the object that holds the value */
};

static bool is_in(const struct scope *scope, const char *tables)
{
    return is_among(span_str(scope->table), tables);
}

/* As "DB_PASS=x" in an argument, "?key=x" in a URL and "Pwd=x;" in a connection string do. */
static bool assigns_secret(const char *string)
{
    for (const char *sign = string; (sign = strchr(sign, '=')); sign++) {
        struct span before = span_at(string, (size_t)(sign - string));

        if (is_among(take_last_word(&before), SECRET_WORDS_OF_VARIABLES) &&
            strcspn(sign + 1, "&; ") >= SHORTEST_SECRET && !strchr("$/~.{", sign[1]))
            return true;
    }
    return false;
}

static bool is_secret(const struct scope *scope, const char *name, const char *string)
{
    bool is_variable = is_in(scope, VARIABLE_TABLES) || is_in(scope, HEADER_TABLES);
    bool is_path = string[0] == '/' || !strncmp(string, "~/", 2) || !strncmp(string, "./", 2);
    bool is_number = !string[strspn(string, "0123456789")];
    struct span text = span_str(string), value;

    if (text.len < SHORTEST_SECRET || is_among(text, "true false") || is_only_reference(string) ||
        is_in(scope, "env_http_headers"))
        return false;
    if (names_secret(name, is_variable || name[0] == '-'))
        return !is_path || has_random_part(text);
    if (!is_variable && !scope->server)
        return false;
    if (find_credential(text, &value) || assigns_secret(string))
        return true;
    return !is_path && !is_number && !strstr(string, "@sha256:") &&
           (has_random_part(text) || (is_variable && mentions_secret(name)));
}

static const char *value_of_variable(const struct server *server, const char *name)
{
    json_t *variables = json_object_get(server->definition, "env")
                            ?: json_object_get(server->definition, "environment");

    return text_of(json_object_get(variables, name));
}

/* One variable for both would send one service's key to the other. */
static bool is_taken_by_other_server(const struct scope *scope, const char *name)
{
    const char *own = value_of_variable(scope->server, name);

    FOR_EACH(other, scope->scrub->servers) {
        const char *value = value_of_variable(*other, name);

        if (value && own)
            return strcmp(value, own) != 0;
    }
    return false;
}

/* A variable keeps its name if it can. Any other value gets one, as in GITHUB_AUTHORIZATION. */
static char *variable_for(const struct scope *scope, const char *name)
{
    if (is_in(scope, VARIABLE_TABLES) && !is_taken_by_other_server(scope, name))
        return xstrdup(name);
    char *variable = xformat("%s%s_%s", isalpha((uint8_t)scope->server->name[0]) ? "" : "MCP_",
                             scope->server->name, name + strspn(name, "-"));

    for (char *c = variable; *c; c++)
        *c = isalnum((uint8_t)*c) ? (char)toupper(*c) : '_';
    return variable;
}

static json_t *member_of(json_t *object, const char *name, json_t *(*make)(void))
{
    if (!json_object_get(object, name))
        json_object_set_new(object, name, make());
    return json_object_get(object, name);
}

/* Codex expands nothing, and has keys that name variables instead. */
static bool pass_by_key(const struct scope *scope, const char *name, const char *variable)
{
    if (is_in(scope, "env"))
        return strcmp(name, variable) == 0 &&
               !json_array_append_new(member_of(scope->definition, "env_vars", json_array),
                                      json_string(variable));
    return is_in(scope, "http_headers") &&
           !json_object_set_new(member_of(scope->definition, "env_http_headers", json_object), name,
                                json_string(variable));
}

/* Returns what takes the place of a server's credential, or NULL for nothing. */
static json_t *replace_secret(const struct scope *scope, const char *name)
{
    const char *reference = scope->scrub->reference, *mark = strchr(reference ?: "", '%');
    AUTO_FREE char *variable = variable_for(scope, name);

    if (!mark && !pass_by_key(scope, name, variable)) {
        VEC_PUSH(&scope->server->lost, xstrdup(name));
        return json_string(LEFT_OUT);
    }
    VEC_PUSH(&scope->server->left_out, xstrdup(variable));
    return mark ? json_sprintf("%.*s%s%s", (int)(mark - reference), reference, variable, mark + 1)
                : NULL;
}

static void note_loss(const struct scope *scope, const char *name)
{
    struct server *file = server_add(scope->scrub->servers, scope->scrub->file, NULL);

    VEC_PUSH(is_in(scope, "env") ? &file->left_out : &file->lost, xstrdup(name));
}

/* Returns the string as the run gets it, or NULL if it gets none. */
static json_t *scrub_string(const struct scope *scope, const char *name, const char *text)
{
    AUTO_BUF struct buf masked = {0};

    if (!is_secret(scope, name, text)) {
        mask(span_str(text), false, &masked);
        if (!span_is(buf_span(&masked), text) && !scope->server)
            note_loss(scope, name);
        return json_string(buf_str(&masked));
    }
    if (scope->server)
        return replace_secret(scope, name);
    note_loss(scope, name);
    return NULL;
}

static void scrub_object(struct scope scope, json_t *object);

/* An argument goes by the option before it, as in "--api-key VALUE", or else by its place. */
static char *name_entry(const char *name, json_t *list, size_t i)
{
    const char *option = i ? text_of(json_array_get(list, i - 1)) : NULL;

    if (option && option[0] == '-' && !strchr(option, '=') &&
        text_of(json_array_get(list, i))[0] != '-')
        return xstrdup(option);
    return xformat("%s_%zu", name, i + 1);
}

static void scrub_list(struct scope scope, const char *name, json_t *list)
{
    json_t *entry;
    size_t i;

    json_array_foreach(list, i, entry) {
        AUTO_FREE char *label = text_of(entry) ? name_entry(name, list, i) : NULL;

        if (json_is_array(entry))
            scrub_list(scope, name, entry);
        else if (json_is_object(entry))
            scrub_object((struct scope){scope.scrub, scope.server, scope.definition, name}, entry);
        else if (label)
            json_array_set_new(
                list, i, scrub_string(&scope, label, text_of(entry)) ?: json_string(LEFT_OUT));
    }
}

static void scrub_server(const struct scrub *scrub, const char *name, json_t *definition)
{
    struct server *server = server_add(scrub->servers, name, definition);

    scrub_object((struct scope){scrub, server, definition, ""}, definition);
}

static void scrub_object(struct scope scope, json_t *object)
{
    /* A copy, since a replacement may add a key to the object. */
    AUTO_JSON json_t *members = json_copy(object);
    const char *name;
    json_t *value;

    json_object_foreach(members, name, value) {
        if (json_is_array(value)) {
            scrub_list(scope, name, value);
        } else if (!scope.server && is_in(&scope, SERVER_TABLES) && is_server(value)) {
            scrub_server(scope.scrub, name, value);
        } else if (json_is_object(value)) {
            scrub_object((struct scope){scope.scrub, scope.server, scope.definition, name}, value);
        } else if (text_of(value) &&
                   json_object_set_new(object, name, scrub_string(&scope, name, text_of(value)))) {
            json_object_del(object, name);
        }
    }
}

void scrub_settings(const struct scrub *scrub, json_t *root)
{
    /* A plugin's file may have its servers at the top. */
    const char *table = str_ends(scrub->file, "/.mcp.json") ? "mcp" : "";

    scrub_object((struct scope){scrub, .table = table}, root);
}
