#include "launcher/init/yaml_list.h"

#include <yaml.h>

#include "common/cleanup.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_DEPTH 100 /* the parser's time grows with its square */

/* What a text means, as the parser's events: those of one key's value, and all others. */
struct reading {
    struct buf items, rest;
    bool has_key;
    enum {
        VALUE_NONE,
        VALUE_LONE,
        VALUE_BLOCK_LIST,
        VALUE_FLOW_LIST,
        VALUE_OTHER
    } form;
    yaml_mark_t key, start, end; /* the last two are of the value's first event */
    /* Where the parser is. */
    size_t depth, entries;
    bool is_in_value;
};

#define AUTO_READING __attribute__((cleanup(reading_free)))

static void reading_free(struct reading *reading)
{
    buf_free(&reading->items);
    buf_free(&reading->rest);
}

static void describe(struct buf *out, const yaml_event_t *event)
{
    buf_format(out, "%d ", event->type);
    if (event->type != YAML_SCALAR_EVENT)
        return;
    buf_format(out, "%zu ", event->data.scalar.length);
    buf_add(out, span_at(event->data.scalar.value, event->data.scalar.length));
}

/* An anchored value may be used elsewhere too. */
static void note_form(struct reading *reading, const yaml_event_t *event)
{
    reading->start = event->start_mark;
    reading->end = event->end_mark;
    reading->form = VALUE_OTHER;
    if (event->type == YAML_SCALAR_EVENT && !event->data.scalar.anchor)
        reading->form = event->start_mark.index == event->end_mark.index ? VALUE_NONE : VALUE_LONE;
    if (event->type == YAML_SEQUENCE_START_EVENT && !event->data.sequence_start.anchor &&
        !event->data.sequence_start.tag)
        reading->form = event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE
                            ? VALUE_FLOW_LIST
                            : VALUE_BLOCK_LIST;
}

static void take_node(struct reading *reading, const yaml_event_t *event, const char *key)
{
    bool is_top = reading->depth == 1, is_key = is_top && reading->entries++ % 2 == 0;

    if (is_key) {
        reading->is_in_value =
            event->type == YAML_SCALAR_EVENT &&
            span_is(span_at(event->data.scalar.value, event->data.scalar.length), key);
        reading->has_key |= reading->is_in_value;
        if (reading->is_in_value)
            reading->key = event->start_mark;
    } else if (is_top && reading->is_in_value) {
        note_form(reading, event);
    }
    if (!reading->is_in_value && reading->depth)
        describe(&reading->rest, event);
    else if (reading->depth > 1 || (is_top && !is_key && reading->form == VALUE_LONE))
        describe(&reading->items, event);
}

static bool take_event(struct reading *reading, const yaml_event_t *event, const char *key)
{
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        reading->has_key = reading->is_in_value = false;
        reading->entries = 0;
        return true;
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        if (--reading->depth > reading->is_in_value)
            describe(reading->is_in_value ? &reading->items : &reading->rest, event);
        return true;
    case YAML_SEQUENCE_START_EVENT:
    case YAML_MAPPING_START_EVENT:
        take_node(reading, event, key);
        return ++reading->depth <= MAX_DEPTH &&
               (reading->depth > 1 || event->type == YAML_MAPPING_START_EVENT);
    case YAML_SCALAR_EVENT:
    case YAML_ALIAS_EVENT:
        take_node(reading, event, key);
        return true;
    default:
        return true;
    }
}

static bool read_text(struct reading *reading, struct span text, const char *key)
{
    yaml_parser_t parser;
    bool is_good = yaml_parser_initialize(&parser), has_ended = false;

    yaml_parser_set_input_string(&parser, text.len ? text.data : (const uint8_t *)"", text.len);
    while (is_good && !has_ended) {
        yaml_event_t event;

        is_good = yaml_parser_parse(&parser, &event) && take_event(reading, &event, key);
        has_ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return is_good;
}

bool yaml_has_key(struct span text, const char *key)
{
    AUTO_READING struct reading reading = {0};

    return read_text(&reading, text, key) && reading.has_key;
}

/* The parser counts characters. */
static size_t offset_of(struct span text, size_t line, size_t column)
{
    size_t at = span_starts(text, SPAN_LITERAL(BYTE_ORDER_MARK)) ? strlen(BYTE_ORDER_MARK) : 0;

    for (; line && at < text.len; at++)
        line -= text.data[at] == '\n';
    for (; at < text.len && ((text.data[at] & 0xc0) == 0x80 || column--); at++)
        continue;
    return at;
}

/* Says what to put in place of the bytes from *from to *to. */
static char *plan_change(struct span text, const struct reading *old, const char *key,
                         const char *item, size_t *from, size_t *to)
{
    const char *newline = span_contains(text, SPAN_LITERAL("\r\n")) ? "\r\n" : "\n";
    size_t start = offset_of(text, old->start.line, old->start.column);

    *from = *to = offset_of(text, old->end.line, old->end.column);
    if (old->has_key && old->form == VALUE_FLOW_LIST)
        return xformat("%s%s", item, old->items.len ? ", " : "");
    if (old->has_key && old->form == VALUE_LONE) {
        *from = start;
        return xformat("[%s, %.*s]", item, (int)(*to - start), (const char *)text.data + start);
    }
    *from = *to = old->has_key ? offset_of(text, old->key.line + 1, 0) : text.len;
    const char *ending = *from && text.data[*from - 1] != '\n' ? newline : "";

    if (!old->has_key)
        return xformat("%s%s:%s  - %s%s", ending, key, newline, item, newline);
    return xformat("%s%*s- %s%s", ending,
                   (int)(old->form == VALUE_BLOCK_LIST ? old->start.column : old->key.column + 2),
                   "", item, newline);
}

bool yaml_add_item(struct buf *text, const char *key, const char *item)
{
    AUTO_READING struct reading old = {0}, new = {0}, wanted = {0};
    AUTO_FREE char *alone = xformat("%s: [%s]", key, item);
    AUTO_BUF struct buf result = {0};
    struct span before = span_at(buf_str(text), text->len);
    size_t from, to;

    if (!read_text(&old, before, key) || old.form == VALUE_OTHER ||
        !read_text(&wanted, span_str(alone), key))
        return false;
    AUTO_FREE char *change = plan_change(before, &old, key, item, &from, &to);

    buf_add(&result, span_head(before, from));
    buf_add_str(&result, change);
    buf_add(&result, span_at(before.data + to, before.len - to));
    buf_add(&wanted.items, buf_span(&old.items));
    if (!read_text(&new, buf_span(&result), key) || !new.has_key ||
        !span_equal(buf_span(&new.rest), buf_span(&old.rest)) ||
        !span_equal(buf_span(&new.items), buf_span(&wanted.items)))
        return false;
    buf_truncate(text, 0);
    buf_add(text, buf_span(&result));
    return true;
}
