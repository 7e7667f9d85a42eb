#include "verifier/requirements.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sodium.h>

#include "common/cleanup.h"
#include "common/document.h"

#define MAX_PATTERN_SIZE (4 * KIB)

struct parser {
    struct requirements *requirements;
    struct document document;
    const char *key;
};

#define FAIL(parser, node, ...) document_fail(&(parser)->document, (node)->line, __VA_ARGS__)

bool path_matches(const char *pattern, const char *path)
{
    struct span rest = span_str(path);

    /* A name with brackets, as web frameworks have them, also stands for itself. */
    if (span_skip(&rest, span_str(pattern)) && (!rest.len || rest.data[0] == '/'))
        return true;
    return fnmatch(pattern, path, FNM_LEADING_DIR) == 0 ||
           (strncmp(pattern, "**/", 3) == 0 && fnmatch(pattern + 3, path, FNM_LEADING_DIR) == 0);
}

bool is_exempt(const struct requirements *requirements, struct span path)
{
    AUTO_FREE char *name = xmemdup(path.data, path.len);

    FOR_EACH(pattern, &requirements->exempt)
        if (path_matches(*pattern, name))
            return true;
    return false;
}

static bool read_switch(struct parser *parser, const struct node *node, bool meaning, bool *field)
{
    bool value;

    if (!node_boolean(node, &value))
        return FAIL(parser, node->key, "%s takes true or false, without quotes", parser->key);
    *field = value == meaning;
    return true;
}

static bool add_pattern(struct parser *parser, const struct node *node, struct span text,
                        patterns *list)
{
    while (span_ends(text, SPAN_LITERAL("/")))
        text.len--;
    if (!text.len || text.len > MAX_PATTERN_SIZE || text.data[0] == '!' || span_has(text, '\\'))
        return FAIL(parser, node,
                    "%s: '%.80s' is no path; write one with forward slashes, in which * matches "
                    "anything",
                    parser->key, node->text);
    VEC_PUSH(list, arena_copy(&parser->requirements->memory, text.data, text.len));
    return true;
}

static bool add_exempt(struct parser *parser, const struct node *node)
{
    struct span text = span_str(node->text);

    if (!span_skip(&text, SPAN_LITERAL("./")))
        span_skip(&text, SPAN_LITERAL("/"));
    return add_pattern(parser, node, text, &parser->requirements->exempt);
}

/* A target that no record can have would make a check that cannot fail. */
static bool add_forbidden(struct parser *parser, const struct node *node)
{
    struct span text = span_str(node->text);
    static const char *const mistakes[] = {", ", ",~", " ~", " /", "//", "/./", "/../"};
    struct span address = text, before_slash;
    struct host host;
    bool is_range = span_take_until(&address, '/', &before_slash) && address.len &&
                    host_parse(before_slash, &host) && host.is_address;

    FOR_EACH_IN_ARRAY(mistake, mistakes)
        if (is_range || span_contains(text, span_str(*mistake)))
            return FAIL(parser, node,
                        "forbid: '%.80s' is not one plain path or host; write '[~/.ssh, "
                        "example.org]'",
                        node->text);
    if (node->text[0] == '$' || (node->text[0] == '~' && text.len > 1 && node->text[1] != '/'))
        return FAIL(parser, node, "forbid: '%.80s' is not expanded; start it with '~/'",
                    node->text);
    span_skip(&text, SPAN_LITERAL("./"));
    return add_pattern(parser, node, text, &parser->requirements->forbidden);
}

static bool add_host(struct parser *parser, const struct node *node)
{
    struct host_pattern pattern;

    if (!pattern_parse(span_str(node->text), &pattern))
        return FAIL(parser, node, "net: '%.80s' is not a host; %s", node->text,
                    pattern_advice(span_str(node->text)));
    VEC_PUSH(&parser->requirements->hosts, pattern);
    return true;
}

/* A whole line of `enclos pin` will do: the directory after the root is a comment. */
static bool add_root(struct parser *parser, const struct node *node)
{
    struct span text = span_str(node->text), hex;
    struct digest root;
    size_t len;

    if (!span_skip(&text, SPAN_LITERAL("sha256:")) || !span_take_until(&text, ' ', &hex) ||
        sodium_hex2bin(root.bytes, DIGEST_SIZE, (const char *)hex.data, hex.len, NULL, &len,
                       NULL) ||
        len != DIGEST_SIZE)
        return FAIL(parser, node,
                    "pins takes \"sha256:\" and 64 hex digits; 'enclos pin DIR' prints them");
    VEC_PUSH(&parser->requirements->roots, root);
    return true;
}

typedef bool entry_reader(struct parser *parser, const struct node *node);

static bool read_entry(struct parser *parser, const struct node *node, entry_reader *add)
{
    bool value;

    if (node->kind != NODE_TEXT || node_boolean(node, &value))
        return FAIL(parser, node, "%s takes a list of plain values; write '%s: [\"A\", \"B\"]'",
                    parser->key, parser->key);
    return add(parser, node);
}

static bool read_list(struct parser *parser, const struct node *node, entry_reader *add)
{
    size_t count = 0;

    if (node->kind != NODE_LIST)
        return node->kind == NODE_NOTHING || read_entry(parser, node, add);
    FOR_EACH_MEMBER(member, node) {
        if (++count > MAX_REQUIRED_ENTRIES)
            return FAIL(parser, member, "%s can have %d entries; use patterns", parser->key,
                        MAX_REQUIRED_ENTRIES);
        if (!read_entry(parser, member, add))
            return false;
    }
    return true;
}

static bool read_min_version(struct parser *parser, const struct node *node)
{
    struct span text = span_str(node->text);

    span_skip(&text, SPAN_LITERAL("v"));
    return (release_take(&text, &parser->requirements->min_version) && !text.len) ||
           FAIL(parser, node->key, "min_version takes a version, such as " ENCLOS_VERSION);
}

static bool refuse_key(struct parser *parser, const struct node *key)
{
    static const char *const keys[] = {"build",   "debug",       "withheld", "protected_changes",
                                       "covered", "exempt",      "net",      "pins",
                                       "min_abi", "min_version", "forbid"};

    return document_unknown_key(&parser->document, key, keys, COUNT(keys));
}

static bool read_member(struct parser *parser, const struct node *node)
{
    struct requirements *wanted = parser->requirements;
    struct span key = span_str(parser->key = node->key->text);

    wanted->limits_hosts |= span_is(key, "net");
    wanted->limits_pins |= span_is(key, "pins");
    if (span_is(key, "build"))
        return read_switch(parser, node, false, &wanted->refuses_build);
    if (span_is(key, "debug"))
        return read_switch(parser, node, false, &wanted->refuses_debug);
    if (span_is(key, "withheld"))
        return read_switch(parser, node, true, &wanted->allows_withheld);
    if (span_is(key, "protected_changes"))
        return read_switch(parser, node, true, &wanted->allows_protected_changes);
    if (span_is(key, "covered"))
        return read_switch(parser, node, true, &wanted->needs_coverage);
    if (span_is(key, "exempt"))
        return read_list(parser, node, add_exempt);
    if (span_is(key, "net"))
        return read_list(parser, node, add_host);
    if (span_is(key, "pins"))
        return read_list(parser, node, add_root);
    if (span_is(key, "forbid"))
        return read_list(parser, node, add_forbidden);
    if (span_is(key, "min_version"))
        return read_min_version(parser, node);
    if (span_is(key, "min_abi"))
        return span_number(span_str(node->text), 10, &wanted->min_abi) ||
               FAIL(parser, node->key, "min_abi takes a whole number, such as 4");
    return refuse_key(parser, node->key);
}

static bool read_members(struct parser *parser, const struct node *root)
{
    if (root->kind != NODE_MAP && root->kind != NODE_NOTHING)
        return FAIL(parser, root,
                    "requirements are keys with values; write 'covered: true', with a space after "
                    "the colon");
    FOR_EACH_MEMBER(member, root)
        if (!read_member(parser, member))
            return false;
    return true;
}

char *requirements_parse(struct requirements *requirements, const char *name, struct span bytes)
{
    struct parser parser = {.requirements = requirements};

    *requirements = (struct requirements){0};
    bool good = document_parse(&parser.document, name, bytes) &&
                read_members(&parser, parser.document.root);
    char *problem = good ? NULL : xstrdup(parser.document.problem);

    document_free(&parser.document);
    return problem;
}

void requirements_free(struct requirements *requirements)
{
    free(requirements->exempt.at);
    free(requirements->forbidden.at);
    free(requirements->hosts.at);
    free(requirements->roots.at);
    arena_free(&requirements->memory);
}
