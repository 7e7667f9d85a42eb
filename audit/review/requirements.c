#include "audit/review/requirements.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sodium.h>

#include "audit/summary/shell.h"
#include "common/cleanup.h"
#include "common/document.h"
#include "common/path.h"

#define MAX_PATTERN_SIZE (4 * KIB)

struct parser;
typedef bool node_reader(struct parser *parser, const struct node *node);

struct key {
    const char *name;
    node_reader *read;
    bool *flag;       /* a switch's value; for a list, unless NULL, that it is given */
    node_reader *add; /* for each entry of a list */
    patterns *list;   /* where that puts it, if several keys share it */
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

static bool has_between(const char *text, char open, char separator, char close)
{
    const char *start = strchr(text, open), *middle = start ? strchr(start, separator) : NULL;

    return middle && strchr(middle, close);
}

/* Such a name is possible, so this is no error. Logs and git have plain, expanded paths. */
static const char *why_it_never_matches(const char *pattern)
{
    if (has_between(pattern, '{', ',', '}') || has_between(pattern, '(', '|', ')'))
        return "alternatives are not expanded; write one entry for each";
    if (strstr(pattern, "${") || strstr(pattern, "$HOME") || strstr(pattern, "$USER") ||
        strstr(pattern, "$XDG_") || strstr(pattern, "/~/"))
        return "only a leading '~/' is expanded";
    if (pattern[0] == '^' || str_ends(pattern, "$"))
        return "it is no regular expression; * matches anything";
    for (struct span rest = span_str(pattern), name; span_take_until(&rest, '/', &name);)
        if (span_is(name, ".") || span_is(name, ".."))
            return "paths are compared without '.' and '..'";
    return NULL;
}

static void warn_if_idle(struct parser *parser, const struct node *node, const char *pattern)
{
    struct requirements *requirements = parser->requirements;
    const char *why = why_it_never_matches(pattern);

    if (!why)
        return;
    AUTO_FREE char *text =
        xformat("%s: '%.80s' can never match: %s", parser->key.name, node->text, why);

    VEC_PUSH(&requirements->warnings, arena_copy(&requirements->memory, text, strlen(text)));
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
    warn_if_idle(parser, node, list->at[list->len - 1]);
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
static bool add_target(struct parser *parser, const struct node *node)
{
    struct span text = span_str(node->text);
    static const char *const mistakes[] = {", ", ",~", " ~", " /", "//", "/./", "/../"};
    struct span address = text, before_slash;
    struct host host;
    bool is_range = span_take_until(&address, '/', &before_slash) && address.len &&
                    host_parse(before_slash, &host) && host.is_address;

    FOR_EACH_IN_ARRAY(mistake, mistakes)
        if (is_range || span_contains(text, span_str(*mistake)))
            return FAIL(parser, node, "%s: '%.80s' is not one plain %s", parser->key.name,
                        node->text,
                        parser->key.list == &parser->requirements->forbidden
                            ? "path or host; write '[~/.ssh, example.org]'"
                            : "path; write '[~/a, /b]'");
    if (node->text[0] == '$' || (node->text[0] == '~' && text.len > 1 && node->text[1] != '/'))
        return FAIL(parser, node, "%s: '%.80s' is not expanded; start it with '~/'",
                    parser->key.name, node->text);
    span_skip(&text, SPAN_LITERAL("./"));
    return add_pattern(parser, node, text, parser->key.list);
}

static bool add_secret(struct parser *parser, const struct node *node)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_*";

    if (!node->text[0] || node->text[strspn(node->text, letters)])
        return FAIL(parser, node, "secrets takes names of variables; write 'secrets: [A, B]'");
    return add_pattern(parser, node, span_str(node->text), parser->key.list);
}

static bool add_guarantee(struct parser *parser, const struct node *node)
{
    AUTO_BUF struct buf names = {0};

    FOR_EACH_IN_ARRAY(guarantee, guarantees) {
        if (strcmp(guarantee->name, node->text) == 0) {
            VEC_PUSH(&parser->requirements->guarantees, guarantee);
            return true;
        }
        buf_format(&names, "%s%s", names.len ? ", " : "", guarantee->name);
    }
    return FAIL(parser, node, "guarantees: '%.80s' is none of %s", node->text, buf_str(&names));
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

/* A check is matched with one program's arguments, so a shell must have nothing to do. */
static bool add_check(struct parser *parser, const struct node *node)
{
    struct arena *memory = &parser->requirements->memory;
    struct span text = span_str(node->text);
    AUTO_BUF struct buf words = {0};

    if (text.len > MAX_PATTERN_SIZE)
        return FAIL(parser, node, "checks: a command can have %zu bytes", MAX_PATTERN_SIZE);
    while (shell_take_word(&text, &words))
        buf_add_byte(&words, '\0');
    if (text.len || !*buf_str(&words) || strchr(buf_str(&words), '=') ||
        strcmp(buf_str(&words), "cd") == 0)
        return FAIL(parser, node,
                    "checks: '%.80s' is not one program with plain arguments; list each command by "
                    "itself, or put them in a script and name that",
                    node->text);
    text = span_trim(span_str(node->text));
    VEC_PUSH(&parser->requirements->checks,
             (struct wanted_check){arena_copy(memory, text.data, text.len),
                                   arena_span(memory, buf_span(&words))});
    return true;
}

static bool add_excused(struct parser *parser, const struct node *node)
{
    struct span id = span_str(node->text);

    if (!id.len || id.len != strspn(node->text, "0123456789abcdef-"))
        return FAIL(parser, node, "excused: '%.80s' is no run's id; copy it from the report",
                    node->text);
    return add_pattern(parser, node, id, &parser->requirements->excused);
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
        {"forbid", read_list, .add = add_target, .list = &wanted->forbidden},
        {"read", read_list, &wanted->read.is_given, add_target, &wanted->read.list},
        {"write", read_list, &wanted->write.is_given, add_target, &wanted->write.list},
        {"sockets", read_list, &wanted->sockets.is_given, add_target, &wanted->sockets.list},
        {"secrets", read_list, &wanted->secrets.is_given, add_secret, &wanted->secrets.list},
        {"guarantees", read_list, .add = add_guarantee},
        {"checks", read_list, .add = add_check},
        {"complete", read_switch, .flag = &wanted->needs_all_runs},
        {"excused", read_list, .add = add_excused},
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

    *requirements = (struct requirements){.source = DIGEST(bytes)};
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
    free(requirements->excused.at);
    free(requirements->checks.at);
    free(requirements->read.list.at);
    free(requirements->write.list.at);
    free(requirements->sockets.list.at);
    free(requirements->secrets.list.at);
    free(requirements->guarantees.at);
    free(requirements->warnings.at);
    free(requirements->hosts.at);
    free(requirements->roots.at);
    arena_free(&requirements->memory);
}
