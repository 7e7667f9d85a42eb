#include "launcher/policy/parse.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "common/document.h"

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

    if (problem)
        return FAIL(parser, node, "%s: %s", key->name, problem);
    if (parser->policy->list.len >= MAX_SETTINGS ||
        strlen(node->text) + strlen(setting.text ?: "") > MAX_VALUE_SIZE)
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

/* An entry of the form {path: ..., OTHER: ...}. *other stays NULL if that is left out. */
static bool read_pair(struct parser *parser, const struct node *map, const char *other_name,
                      const struct node **path, const struct node **other)
{
    FOR_EACH_MEMBER(member, map) {
        const char *name = member->key->text;

        if (strcmp(name, "path") != 0 && strcmp(name, other_name) != 0)
            return FAIL(parser, member->key, "unknown key '%.80s'; a %s has 'path' and '%s'", name,
                        keys[parser->key].name, other_name);
        *(strcmp(name, "path") == 0 ? path : other) = member;
    }
    return true;
}

static bool read_fixed_pin(struct parser *parser, const struct node *map)
{
    const struct node *path = NULL, *fixed = NULL;
    struct digest_hex root = {0};

    if (!read_pair(parser, map, "root", &path, &fixed) ||
        (fixed && !read_root(parser, fixed, &root)))
        return false;
    if (!path || path->kind != NODE_TEXT)
        return FAIL(parser, map,
                    "this pin lacks its path; write {path: DIR, root: \"sha256:...\"}");
    return add(parser, path, (struct setting){.root = fixed ? root.text : NULL});
}

static bool read_seed(struct parser *parser, const struct node *node)
{
    const struct node *path = NULL, *text = NULL;

    if (node->kind == NODE_MAP && !read_pair(parser, node, "text", &path, &text))
        return false;
    if (!path || !text || path->kind != NODE_TEXT || text->kind != NODE_TEXT)
        return FAIL(parser, node, "write a seed as {path: VARIABLE/FILE, text: 'TEXT'}");
    return add(parser, path, (struct setting){.text = text->text});
}

static bool read_entry(struct parser *parser, const struct node *node)
{
    const struct key_info *key = &keys[parser->key];
    const char *example = key->access ? "PATH" : "NAME";
    bool value;

    if (parser->key == KEY_SEED)
        return read_seed(parser, node);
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
