#include "launcher/policy/parse.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "common/document.h"
#include "common/host.h"

#define ROOT_PREFIX "sha256:"

struct parser {
    struct policy *policy;
    struct document document;
    enum key key; /* whose value is being read */
    bool optional;
};

#define FAIL(parser, node, ...) document_fail(&(parser)->document, (node)->line, __VA_ARGS__)

static bool add(struct parser *parser, const struct node *node, struct setting setting)
{
    const struct key_info *key = &keys[parser->key];
    AUTO_FREE char *problem = key->check ? key->check(node->text) : NULL;
    size_t size = strlen(node->text);

    if (problem)
        return FAIL(parser, node, "%s: %s", key->name, problem);
    FOR_EACH_IN_ARRAY(field, setting.fields)
        size += strlen(*field ?: "");
    if (parser->policy->list.len >= MAX_SETTINGS || size > MAX_VALUE_SIZE)
        return FAIL(parser, node, "a policy can have %d entries of %zu KiB each; shorten it",
                    MAX_SETTINGS, MAX_VALUE_SIZE / KIB);
    AUTO_FREE char *origin = xformat("%s:%zu", parser->document.name, node->line);
    AUTO_FREE char *title = xformat("%s: %s %s", origin, key->name, node->text);

    setting.key = parser->key;
    setting.value = node->text;
    setting.origin = origin;
    setting.title = title;
    policy_add(parser->policy, setting);
    return true;
}

static bool read_root(struct parser *parser, const struct node *node, struct digest_hex *root)
{
    struct span hex = span_str(node->text);
    bool good = span_skip(&hex, SPAN_LITERAL(ROOT_PREFIX)) && hex.len == sizeof(root->text) - 1;

    for (size_t i = 0; good && i < hex.len; i++) {
        good = isxdigit(hex.data[i]);
        root->text[i] = (char)tolower(hex.data[i]);
    }
    return good || FAIL(parser, node,
                        "root takes \"" ROOT_PREFIX "\" and 64 hex digits; 'enclos pin DIR' "
                        "prints them");
}

static bool read_fixed_pin(struct parser *parser, const struct node *map)
{
    const struct node *path = NULL, *fixed = NULL;
    struct digest_hex root = {0};

    FOR_EACH_MEMBER(member, map) {
        const char *name = member->key->text;

        if (strcmp(name, "path") != 0 && strcmp(name, "root") != 0)
            return FAIL(parser, member->key, "unknown key '%.80s'; a pin has 'path' and 'root'",
                        name);
        *(strcmp(name, "path") == 0 ? &path : &fixed) = member;
    }
    if (fixed && !read_root(parser, fixed, &root))
        return false;
    if (!path || path->kind != NODE_TEXT)
        return FAIL(parser, map,
                    "this pin lacks its path; write {path: DIR, root: \"sha256:...\"}");
    return add(parser, path, (struct setting){.root = fixed ? root.text : NULL});
}

#define FIELD(name) (1U << FIELD_##name)

static const struct form {
    unsigned required, optional;
    const char *example;
} forms[KEY_COUNT] = {
    [KEY_SEED] = {FIELD(TEXT), 0, "a seed as {path: VARIABLE/FILE, text: 'TEXT'}"},
    [KEY_OVERRIDE] = {FIELD(TEXT), FIELD(WHEN),
                      "an override as {path: VARIABLE/FILE, text: 'TEXT'}"},
    [KEY_SETTINGS] = {FIELD(FROM) | FIELD(NAMES), FIELD(KEYS) | FIELD(REFERENCE),
                      "settings as {path: VARIABLE, from: ~/DIR, names: [FILE, DIR]}"},
    [KEY_TOKENS] = {FIELD(ACCESS) | FIELD(HOSTS),
                    FIELD(REFRESH) | FIELD(ID) | FIELD(EXPIRES) | FIELD(RENEWED) | FIELD(RENEW),
                    "a token as {path: VARIABLE/FILE, access: KEY, hosts: [HOST]}, with both or "
                    "neither of 'refresh: KEY' and 'renew: HOST/PATH'"},
};

/* Returns NULL if the value is not of the field's kind. */
static const char *read_field(struct parser *parser, const struct node *node, enum field field)
{
    AUTO_BUF struct buf words = {0};

    if (node->kind == NODE_TEXT)
        return node->text;
    if (node->kind != NODE_LIST ||
        (field != FIELD_NAMES && field != FIELD_KEYS && field != FIELD_HOSTS))
        return NULL;
    FOR_EACH_MEMBER(member, node) {
        if (member->kind != NODE_TEXT || strpbrk(member->text, " \t"))
            return NULL;
        buf_format(&words, "%s%s", words.len ? " " : "", member->text);
    }
    return arena_copy(&parser->document.memory, buf_str(&words), words.len);
}

static bool has_plain_names(const struct setting *setting)
{
    struct span rest = span_str(setting->fields[FIELD_NAMES] ?: ""), name;

    while (span_take_word(&rest, &name))
        if (!leads_down(name))
            return false;
    return true;
}

static bool is_endpoint(struct span text)
{
    return endpoint_parse(text, HTTPS_PORT, &(struct endpoint){0});
}

static bool has_sound_hosts(const struct setting *setting)
{
    struct span rest = span_str(setting->fields[FIELD_HOSTS] ?: ""), host;
    const char *renew = setting->fields[FIELD_RENEW], *path = strchr(renew ?: "", '/');

    while (span_take_word(&rest, &host))
        if (!is_endpoint(host))
            return false;
    if (!setting->fields[FIELD_REFRESH])
        return !renew;
    return path && !strpbrk(path, "?# \t\r\n") &&
           is_endpoint(span_at(renew, (size_t)(path - renew)));
}

/* An entry of the form {path: ..., FIELD: ...}. */
static bool read_form(struct parser *parser, const struct node *node, const struct form *form)
{
    const struct node *path = NULL;
    struct setting setting = {0};
    unsigned given = 0;

    for (const struct node *member = node->kind == NODE_MAP ? node->first : NULL; member;
         member = member->next) {
        enum field field = 0;

        while (field < FIELD_COUNT && strcmp(member->key->text, field_names[field]) != 0)
            field++;
        if (strcmp(member->key->text, "path") == 0)
            path = member;
        else if (!((form->required | form->optional) & 1U << field))
            return FAIL(parser, member->key, "unknown key '%.80s'; write %s", member->key->text,
                        form->example);
        else if (!(setting.fields[field] = read_field(parser, member, field)))
            return FAIL(parser, node, "write %s", form->example);
        given |= 1U << field;
    }
    if (!path || path->kind != NODE_TEXT || (form->required & ~given) ||
        !has_plain_names(&setting) || !has_sound_hosts(&setting))
        return FAIL(parser, node, "write %s", form->example);
    return add(parser, path, setting);
}

static bool read_entry(struct parser *parser, const struct node *node)
{
    const struct key_info *key = &keys[parser->key];
    const char *example = key->access ? "PATH" : "NAME";
    bool value;

    if (forms[parser->key].example)
        return read_form(parser, node, &forms[parser->key]);
    if (node->kind == NODE_MAP && parser->key == KEY_PIN)
        return read_fixed_pin(parser, node);
    if (node->kind == NODE_MAP && key->mapping_advice)
        return FAIL(parser, node, "%s %s", key->name, key->mapping_advice);
    if (node->kind == NODE_NOTHING)
        return FAIL(parser, node, "this entry of %s is empty; fill it in or remove it", key->name);
    if (node->kind != NODE_TEXT || node_boolean(node, &value))
        return FAIL(parser, node, "%s takes one %s or a list of them; write '%s: [%s, %s]'",
                    key->name, example, key->name, example, example);
    return add(parser, node, (struct setting){0});
}

static bool add_pair(struct parser *parser, const struct node *name, const struct node *item)
{
    AUTO_FREE char *text = xformat("%s=%s", name->text, item->text);

    return add(parser, &(struct node){NODE_TEXT, .line = item->line, .text = text},
               (struct setting){0});
}

/* {NAME: [ITEM, ...]}. An empty list is kept as a pair without an item. */
static bool read_pairs(struct parser *parser, const struct node *map, const char *example)
{
    bool good = map->kind == NODE_MAP || map->kind == NODE_NOTHING;

    for (const struct node *member = good ? map->first : NULL; member; member = member->next) {
        const struct node *item = member->kind == NODE_LIST ? member->first : member;

        if (!item && !add_pair(parser, member->key, member))
            return false;
        for (; item; item = item == member ? NULL : item->next) {
            if (item->kind != NODE_TEXT || !*item->text || strchr(member->key->text, '='))
                return FAIL(parser, item, "write '%s: %s'", keys[parser->key].name, example);
            if (!add_pair(parser, member->key, item))
                return false;
        }
    }
    return good || FAIL(parser, map, "write '%s: %s'", keys[parser->key].name, example);
}

/* A relative path would start at the workspace, and let a repository supply the signing key. */
static bool read_signing_key(struct parser *parser, const struct node *node)
{
    if (node->kind != NODE_TEXT || (node->text[0] != '/' && strncmp(node->text, "~/", 2) != 0))
        return FAIL(parser, node->key,
                    "key takes one path that starts with / or ~/; write 'key: ~/.ssh/id_ed25519'");
    return add(parser, node, (struct setting){0});
}

static bool read_switch(struct parser *parser, const struct node *node)
{
    const char *name = keys[parser->key].name;
    bool on;

    if (!node_boolean(node, &on))
        return FAIL(parser, node->key, "%s takes true or false, without quotes; write '%s: true'",
                    name, name);
    if (parser->key != KEY_OPTIONAL)
        return add(parser, node, (struct setting){.off = !on});
    parser->optional = on;
    return true;
}

static bool read_value(struct parser *parser, const struct node *node)
{
    if (keys[parser->key].is_switch)
        return read_switch(parser, node);
    if (parser->key == KEY_CREDENTIALS)
        return read_pairs(parser, node, "{VARIABLE: [HOST, HOST]}");
    if (parser->key == KEY_REQUESTS)
        return read_pairs(parser, node, "{HOST: [\"GET /path/*\", \"POST /path\"]}");
    if (parser->key == KEY_SIGNING_KEY && node->kind != NODE_NOTHING)
        return read_signing_key(parser, node);
    if (!keys[parser->key].is_list && (node->kind == NODE_LIST || node->kind == NODE_MAP))
        return FAIL(parser, node->key, "%s takes one value", keys[parser->key].name);
    if (node->kind != NODE_LIST)
        return node->kind == NODE_NOTHING || read_entry(parser, node);
    FOR_EACH_MEMBER(member, node)
        if (!read_entry(parser, member))
            return false;
    return true;
}

static bool find_key(struct parser *parser, const struct node *node)
{
    const char *names[KEY_COUNT];

    for (parser->key = 0; parser->key < KEY_COUNT; parser->key++) {
        names[parser->key] = keys[parser->key].name;
        if (strcmp(node->text, names[parser->key]) == 0)
            return true;
    }
    return document_unknown_key(&parser->document, node, names, KEY_COUNT);
}

static bool read_keys(struct parser *parser, const struct node *root)
{
    if (root->kind != NODE_MAP && root->kind != NODE_NOTHING)
        return FAIL(
            parser, root,
            "a policy is keys with values; write 'read: PATH', with a space after the colon");
    FOR_EACH_MEMBER(member, root)
        if (!find_key(parser, member->key) || !read_value(parser, member))
            return false;
    return true;
}

char *policy_parse(struct policy *policy, const char *name, struct span bytes)
{
    struct parser parser = {.policy = policy};
    size_t first = policy->list.len;
    bool good =
        document_parse(&parser.document, name, bytes) && read_keys(&parser, parser.document.root);
    char *problem = good ? NULL : xstrdup(parser.document.problem);

    /* `optional` must not drop a restriction: a protected path, or a pin with a fixed root. */
    for (size_t i = first; i < policy->list.len; i++) {
        struct setting *setting = &policy->list.at[i];

        setting->optional = parser.optional && setting->key != KEY_PROTECT && !setting->root;
    }
    document_free(&parser.document);
    return problem;
}
