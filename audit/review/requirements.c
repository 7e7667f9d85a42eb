#include "audit/review/requirements.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sodium.h>

#include "common/cleanup.h"
#include "common/document.h"

#define MAX_PATTERN_SIZE (4 * KIB)

struct parser;
typedef bool node_reader(struct parser *parser, const struct node *node);

struct key {
    const char *name;
    node_reader *read;
    bool *flag;       /* a switch's value; for a list, unless NULL, that it is given */
    node_reader *add; /* for each entry of a list */
};

struct parser {
    struct requirements *requirements;
    struct document document;
    struct key key; /* that is being read */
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

static bool read_switch(struct parser *parser, const struct node *node)
{
    return node_boolean(node, parser->key.flag) ||
           FAIL(parser, node->key, "%s takes true or false, without quotes", parser->key.name);
}

/* The flag is stored inverted, so that all zero is the default. */
static bool read_refusal(struct parser *parser, const struct node *node)
{
    if (!read_switch(parser, node))
        return false;
    *parser->key.flag = !*parser->key.flag;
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
                    parser->key.name, node->text);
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

static bool read_entry(struct parser *parser, const struct node *node)
{
    bool value;

    if (node->kind != NODE_TEXT || node_boolean(node, &value))
        return FAIL(parser, node, "%s takes a list of plain values; write '%s: [\"A\", \"B\"]'",
                    parser->key.name, parser->key.name);
    return parser->key.add(parser, node);
}

static bool read_list(struct parser *parser, const struct node *node)
{
    size_t count = 0;

    if (parser->key.flag)
        *parser->key.flag = true;
    if (node->kind != NODE_LIST)
        return node->kind == NODE_NOTHING || read_entry(parser, node);
    FOR_EACH_MEMBER(member, node) {
        if (++count > MAX_REQUIRED_ENTRIES)
            return FAIL(parser, member, "%s can have %d entries; use patterns", parser->key.name,
                        MAX_REQUIRED_ENTRIES);
        if (!read_entry(parser, member))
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

static bool read_min_abi(struct parser *parser, const struct node *node)
{
    return span_number(span_str(node->text), 10, &parser->requirements->min_abi) ||
           FAIL(parser, node->key, "min_abi takes a whole number, such as 4");
}

static bool read_member(struct parser *parser, const struct node *node)
{
    struct requirements *wanted = parser->requirements;
    const struct key keys[] = {
        {"build", read_refusal, .flag = &wanted->refuses_build},
        {"debug", read_refusal, .flag = &wanted->refuses_debug},
        {"withheld", read_switch, .flag = &wanted->allows_withheld},
        {"protected_changes", read_switch, .flag = &wanted->allows_protected_changes},
        {"covered", read_switch, .flag = &wanted->needs_coverage},
        {"exempt", read_list, .add = add_exempt},
        {"net", read_list, .flag = &wanted->limits_hosts, .add = add_host},
        {"pins", read_list, .flag = &wanted->limits_pins, .add = add_root},
        {"min_abi", .read = read_min_abi},
        {"min_version", .read = read_min_version},
        {"forbid", read_list, .add = add_forbidden},
    };
    const char *names[COUNT(keys)];

    for (size_t i = 0; i < COUNT(keys); i++) {
        names[i] = keys[i].name;
        if (strcmp(names[i], node->key->text) == 0) {
            parser->key = keys[i];
            return parser->key.read(parser, node);
        }
    }
    return document_unknown_key(&parser->document, node->key, names, COUNT(names));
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
