#include "verifier/advisories.h"

#include <string.h>

#include "audit/message.h"
#include "common/diag.h"

#define ERRATA_BITS 64

typedef VEC(struct advisory) advisory_list;

extern const char advisories_yml[];

static bool read_release(const struct node *node, struct release *release)
{
    struct span text = span_str(node->text);

    return release_take(&text, release) && !text.len;
}

static bool read_number(const struct node *node, uint64_t highest, uint64_t *number)
{
    return span_number(span_str(node->text), 10, number) && *number && *number <= highest;
}

/* Coverage is the verifier's own finding, and so in no header. */
static bool is_guarantee(const char *name)
{
    FOR_EACH_IN_ARRAY(guarantee, guarantees)
        if (strcmp(guarantee->name, name) == 0)
            return true;
    return strcmp(name, "coverage") == 0;
}

static bool names_guarantees(const struct node *list)
{
    FOR_EACH_MEMBER(name, list)
        if (!is_guarantee(name->text))
            return false;
    return list->kind == NODE_LIST && list->first;
}

static bool read_text(const struct node *node, const char **text)
{
    *text = node->text;
    return node->text[0] != '\0';
}

static bool read_field(struct advisory *advisory, const char *key, const struct node *value)
{
    if (strcmp(key, "id") == 0)
        return read_text(value, &advisory->id);
    if (strcmp(key, "summary") == 0)
        return read_text(value, &advisory->summary);
    if (strcmp(key, "affects") == 0)
        return names_guarantees(advisory->affects = value);
    if (strcmp(key, "introduced") == 0)
        return read_release(value, &advisory->introduced);
    if (strcmp(key, "fixed") == 0)
        return (advisory->is_fixed = read_release(value, &advisory->fixed));
    if (strcmp(key, "erratum") == 0)
        return read_number(value, ERRATA_BITS, &advisory->erratum);
    return strcmp(key, "below_abi") == 0 && read_number(value, UINT32_MAX, &advisory->below_abi);
}

static bool read_entry(advisory_list *list, struct document *document, const struct node *entry)
{
    struct advisory advisory = {0};

    FOR_EACH_MEMBER(value, entry)
        if (!value->key || !read_field(&advisory, value->key->text, value))
            return document_fail(document, value->line, "an unknown key, or a bad value");
    if (!advisory.id || !advisory.summary || !advisory.affects)
        return document_fail(document, entry->line, "an entry needs id, summary and affects");
    VEC_PUSH(list, advisory);
    return true;
}

/* The list points into the document, which has the problem if this fails. */
static bool parse_list(advisory_list *list, struct document *document, struct span text)
{
    if (!document_parse(document, "advisories.yml", text))
        return false;
    if (document->root->kind != NODE_LIST)
        return document_fail(document, document->root->line, "this must be a list");
    FOR_EACH_MEMBER(entry, document->root)
        if (!read_entry(list, document, entry))
            return false;
    return true;
}

/* A version that cannot be read could be any. */
static bool affects_version(const struct advisory *advisory, struct span version)
{
    struct span rest = version;
    struct release release;

    return !release_take(&rest, &release) ||
           (release_is_reached(&advisory->introduced, version) &&
            !(advisory->is_fixed && release_is_reached(&advisory->fixed, version)));
}

static bool applies(const struct advisory *advisory, const Enclog__Header *header)
{
    if (advisory->erratum && (header->landlock_errata >> (advisory->erratum - 1) & 1))
        return false;
    if (advisory->below_abi && header->landlock_abi >= advisory->below_abi)
        return false;
    return affects_version(advisory, field_span(header->tool_version));
}

const struct advisory *next_advisory(const Enclog__Header *header, const struct advisory *last)
{
    static struct document document;
    static advisory_list known;

    if (!document.root && !parse_list(&known, &document, span_str(advisories_yml)))
        die("this program was built with a broken list: %s", document.problem);
    FOR_EACH(advisory, &known)
        if ((!last || advisory > last) && applies(advisory, header))
            return advisory;
    return NULL;
}

void add_advisory_text(struct buf *out, const struct advisory *advisory)
{
    buf_add_str(out, advisory->id);
    FOR_EACH_MEMBER(name, advisory->affects)
        buf_format(out, "%s%s", name == advisory->affects->first ? " (" : ", ", name->text);
    buf_format(out, "): %s", advisory->summary);
}
