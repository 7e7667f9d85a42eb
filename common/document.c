#include "common/document.h"

#include <stdlib.h>
#include <yaml.h>

#include "common/diag.h"
#include "common/spelling.h"
#include "common/table.h"
#include "common/text.h"

struct reader {
    struct document *document;
    struct buf text;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    struct table anchor_numbers;
    VEC(const struct node *) anchors;
    size_t aliases;
};

bool document_fail(struct document *document, size_t line, const char *format, ...)
{
    struct buf message = {0};
    va_list args;

    buf_format(&message, "%s:%zu: ", document->name, line);
    va_start(args, format);
    buf_vformat(&message, format, args);
    va_end(args);
    free(document->problem);
    document->problem = (char *)message.data;
    return false;
}

static size_t line_at(const struct buf *text, size_t offset)
{
    size_t line = 1;

    for (size_t i = 0; i < offset && i < text->len; i++)
        line += text->data[i] == '\n';
    return line;
}

static const char *advice_for_line(struct span text, size_t number)
{
    struct span line = {0};

    while (number && span_take_until(&text, '\n', &line))
        number--;
    if (span_has(line, '\t'))
        return "indent with spaces, not tabs";
    if (span_starts(line, SPAN_LITERAL("```")))
        return "remove the Markdown fence";
    if (span_contains(line, SPAN_LITERAL("\xc2\xa0")))
        return "this line has a no-break space; type a plain one";
    return "check the indentation, and put quotes around text with special characters";
}

static bool explain_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    size_t line = parser->problem_mark.line + 1;

    if (parser->error == YAML_MEMORY_ERROR)
        die_out_of_memory();
    if (parser->error == YAML_READER_ERROR)
        return document_fail(reader->document, line_at(&reader->text, parser->problem_offset),
                             "%s; save the file as plain text in UTF-8", parser->problem);
    /* The scanner notices an open quote or a missing colon only further on. */
    if (parser->error == YAML_SCANNER_ERROR && parser->context &&
        !strstr(parser->problem, "tab character"))
        line = parser->context_mark.line + 1;
    return document_fail(reader->document, line, "this is not YAML: %s; %s", parser->problem,
                         advice_for_line(buf_span(&reader->text), line));
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || explain_syntax(reader);
}

static bool read_node(struct reader *reader, size_t depth, struct node **result);

/* The members are shared, not copied, so aliases cannot multiply the memory. */
static bool read_alias(struct reader *reader, struct node *node)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const size_t *number = table_get(&reader->anchor_numbers, span_str(name));

    if (!number)
        return document_fail(reader->document, node->line,
                             "YAML reads *%.80s as an alias; put quotes around it", name);
    if (++reader->aliases > MAX_ALIASES)
        return document_fail(reader->document, node->line,
                             "a file can have %d aliases; write the values out", MAX_ALIASES);
    const struct node *anchor = reader->anchors.at[*number];

    *node = (struct node){anchor->kind, anchor->quoted, node->line, anchor->text,
                          .first = anchor->first};
    return true;
}

/* YAML's third spelling of null, "~", stays text: people mean their home by it. */
static bool read_scalar(struct reader *reader, struct node *node)
{
    struct span text = span_at(reader->event.data.scalar.value, reader->event.data.scalar.length);

    node->quoted = reader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    if (!node->quoted && (!text.len || span_is_nocase(text, "null")))
        return true;
    node->kind = NODE_TEXT;
    node->text = arena_copy(&reader->document->memory, text.data, text.len);
    return !span_has(text, '\0') ||
           document_fail(reader->document, node->line, "text cannot hold a NUL; remove it");
}

static bool read_key(struct reader *reader, size_t depth, struct table *lines, struct node **key)
{
    if (!read_node(reader, depth, key))
        return false;
    size_t line = (*key)->line;
    const size_t *earlier = table_get(lines, span_str((*key)->text));

    if ((*key)->kind != NODE_TEXT)
        return document_fail(reader->document, line, "a key is one word; write 'key: value'");
    if (earlier)
        return document_fail(reader->document, line,
                             "duplicate key '%.80s'; merge it with the one on line %zu",
                             (*key)->text, *earlier);
    table_set(lines, span_str((*key)->text), line);
    return advance(reader);
}

static bool read_members(struct reader *reader, size_t depth, struct node *node)
{
    __attribute__((cleanup(table_free))) struct table key_lines = {0};
    const struct node **tail = &node->first;

    if (++depth > MAX_DOCUMENT_DEPTH)
        return document_fail(reader->document, node->line,
                             "this nests deeper than %d levels; flatten it", MAX_DOCUMENT_DEPTH);
    while (advance(reader)) {
        yaml_event_type_t type = reader->event.type;
        struct node *key = NULL, *member;

        if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT)
            return true;
        if ((node->kind == NODE_MAP && !read_key(reader, depth, &key_lines, &key)) ||
            !read_node(reader, depth, &member))
            return false;
        member->key = key;
        *tail = member;
        tail = &member->next;
    }
    return false;
}

/* Scalars, sequences and mappings all start with an anchor and a tag. */
static bool read_node(struct reader *reader, size_t depth, struct node **result)
{
    const yaml_event_t *event = &reader->event;
    struct arena *memory = &reader->document->memory;
    struct node *node = *result = arena_alloc(memory, sizeof(*node));
    const char *anchor = (const char *)event->data.scalar.anchor;

    *node = (struct node){.line = event->start_mark.line + 1, .text = ""};
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, node);
    if (event->data.scalar.tag)
        return document_fail(reader->document, node->line,
                             "YAML reads a leading '!' as a tag; remove it, or quote the value");
    struct span name = anchor ? arena_span(memory, span_str(anchor)) : (struct span){0};

    if (event->type != YAML_SCALAR_EVENT)
        node->kind = event->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    if (!(node->kind ? read_members(reader, depth, node) : read_scalar(reader, node)))
        return false;
    /* Only now, so that nothing can contain itself. */
    if (name.len) {
        table_set(&reader->anchor_numbers, name, reader->anchors.len);
        VEC_PUSH(&reader->anchors, node);
    }
    return true;
}

static bool read_documents(struct reader *reader)
{
    struct document *document = reader->document;

    while (advance(reader)) {
        size_t line = reader->event.start_mark.line + 1;
        struct node *root;

        if (reader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(reader) || !read_node(reader, 0, &root))
            return false;
        if (root->kind && document->root->kind)
            return document_fail(document, line, "a second document starts; remove this '---'");
        if (root->kind)
            document->root = root;
    }
    return false;
}

bool document_parse(struct document *document, const char *name, struct span bytes)
{
    static const struct node nothing = {.line = 1, .text = ""};
    struct reader reader = {.document = document};
    bool good = false;

    *document = (struct document){.name = name, .root = &nothing};
    if (!yaml_parser_initialize(&reader.parser))
        die_out_of_memory();
    if (text_normalise(bytes, &reader.text)) {
        yaml_parser_set_input_string(&reader.parser, (const uint8_t *)buf_str(&reader.text),
                                     reader.text.len);
        good = read_documents(&reader);
    } else {
        document_fail(document, 1, "this is not text; save the file as plain text in UTF-8");
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    table_free(&reader.anchor_numbers);
    free(reader.anchors.at);
    buf_free(&reader.text);
    return good;
}

void document_free(struct document *document)
{
    free(document->problem);
    arena_free(&document->memory);
}

bool document_unknown_key(struct document *document, const struct node *key,
                          const char *const names[], size_t count)
{
    struct guess guess = {.typed = key->text + strspn(key->text, "-")};
    AUTO_BUF struct buf all = {0};

    for (size_t i = 0; i < count; i++) {
        guess_offer(&guess, names[i], names[i]);
        buf_format(&all, "%s%s", i ? ", " : "", names[i]);
    }
    if (guess.meant)
        return document_fail(document, key->line, "unknown key '%.80s'; did you mean '%s'?",
                             key->text, guess.meant);
    return document_fail(document, key->line, "unknown key '%.80s'; the keys are %s", key->text,
                         buf_str(&all));
}

bool node_boolean(const struct node *node, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};

    for (size_t i = 0; i < COUNT(words) && !node->quoted; i++) {
        if (span_is_nocase(span_str(node->text), words[i])) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}
