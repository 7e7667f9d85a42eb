#include "launcher/agent/toml.h"

#include <ctype.h>

#include "common/cleanup.h"
#include "launcher/agent/formats.h"

#define SKIP(in, text) span_skip(in, SPAN_LITERAL(text))

static bool is_key_byte(int byte)
{
    return isalnum(byte) || byte == '_' || byte == '-';
}

static bool is_literal_byte(int byte)
{
    return is_key_byte(byte) || byte == '+' || byte == '.' || byte == ':' || byte == ' ';
}

static bool is_blank(int byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static bool is_blank_or_newline(int byte)
{
    return is_blank(byte) || byte == '\n';
}

static bool is_in_line(int byte)
{
    return byte != '\n';
}

static struct span take_while(struct span *in, bool (*belongs)(int byte))
{
    struct span taken = span_at(in->data, 0);

    while (taken.len < in->len && belongs(in->data[taken.len]))
        taken.len++;
    return span_take(in, taken.len, &taken) ? taken : span_at("", 0);
}

static void skip_lines(struct span *in)
{
    for (take_while(in, is_blank_or_newline); SKIP(in, "#"); take_while(in, is_blank_or_newline))
        take_while(in, is_in_line);
}

static bool take_code_point(struct span *in, size_t digits, struct buf *out)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    struct span hex;
    uint64_t code;

    if (!span_take(in, digits, &hex) || !span_number(hex, 16, &code) || code > 0x10ffff)
        return false;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    buf_add_byte(out, (uint8_t)(leads[more] | code >> 6 * more));
    while (more--)
        buf_add_byte(out, (uint8_t)(0x80 | (code >> 6 * more & 0x3f)));
    return true;
}

static bool take_escape(struct span *in, bool is_long, struct buf *out)
{
    static const char letters[] = "btnfre\"\\", meanings[] = "\b\t\n\f\r\033\"\\";
    struct span byte;

    if (is_long && span_has(take_while(in, is_blank_or_newline), '\n'))
        return true;
    if (!span_take(in, 1, &byte))
        return false;
    const char *known = byte.data[0] ? strchr(letters, byte.data[0]) : NULL;
    size_t digits = span_is(byte, "x") ? 2 : span_is(byte, "u") ? 4 : span_is(byte, "U") ? 8 : 0;

    if (known)
        buf_add_byte(out, (uint8_t)meanings[known - letters]);
    return known || (digits && take_code_point(in, digits, out));
}

/* Up to two quotes before the closing three belong to the text. */
static bool take_closing(struct span *in, struct span quotes, struct buf *out)
{
    if (!span_skip(in, quotes))
        return false;
    for (int i = 0; quotes.len > 1 && i < 2 && span_skip(in, span_head(quotes, 1)); i++)
        buf_add(out, span_head(quotes, 1));
    return true;
}

static bool starts_string(struct span in)
{
    return in.len && (in.data[0] == '"' || in.data[0] == '\'');
}

static bool take_string(struct span *in, struct buf *out)
{
    struct span quotes = span_str(in->data[0] == '"' ? "\"\"\"" : "'''"), byte;
    bool is_long = span_starts(*in, quotes);

    quotes.len = is_long ? quotes.len : 1;
    span_skip(in, quotes);
    if (is_long && !SKIP(in, "\n"))
        SKIP(in, "\r\n");
    while (!take_closing(in, quotes, out)) {
        if (!span_take(in, 1, &byte) || (!is_long && span_is(byte, "\n")))
            return false;
        if (quotes.data[0] == '\'' || !span_is(byte, "\\"))
            buf_add(out, byte);
        else if (!take_escape(in, is_long, out))
            return false;
    }
    return !span_has(buf_span(out), '\0');
}

static bool take_name(struct span *in, struct buf *name)
{
    buf_truncate(name, 0);
    take_while(in, is_blank);
    bool is_quoted = starts_string(*in);

    if (!is_quoted)
        buf_add(name, take_while(in, is_key_byte));
    if (is_quoted ? !take_string(in, name) : !name->len)
        return false;
    take_while(in, is_blank);
    return true;
}

/* The table of that name, or the last one of its list. It is made if it is missing. */
static json_t *enter(json_t *table, const char *name)
{
    if (!json_object_get(table, name))
        json_object_set_new(table, name, json_object());
    json_t *inner = json_object_get(table, name);

    if (json_is_array(inner))
        inner = json_array_get(inner, json_array_size(inner) - 1);
    return json_is_object(inner) ? inner : NULL;
}

/* Takes "a.b.c", and returns the table a.b. */
static json_t *take_key(struct span *in, json_t *table, struct buf *last, int *depth)
{
    while (table && ++*depth <= MAX_TOML_DEPTH && take_name(in, last)) {
        if (!SKIP(in, "."))
            return table;
        table = enter(table, buf_str(last));
    }
    return NULL;
}

static json_t *take_value(struct span *in, int depth);

static bool take_assignment(struct span *in, json_t *table, int depth)
{
    AUTO_BUF struct buf name = {0};
    json_t *holder = take_key(in, table, &name, &depth);

    return holder && SKIP(in, "=") && !json_object_get(holder, buf_str(&name)) &&
           json_object_set_new(holder, buf_str(&name), take_value(in, depth)) == 0;
}

/* Of an array or an inline table, after its opening bracket. */
static json_t *take_members(struct span *in, json_t *whole, const char *end, int depth)
{
    bool may_go_on = depth < MAX_TOML_DEPTH;

    for (skip_lines(in); !span_skip(in, span_str(end)); skip_lines(in)) {
        if (!may_go_on ||
            !(json_is_array(whole) ? json_array_append_new(whole, take_value(in, depth + 1)) == 0
                                   : take_assignment(in, whole, depth))) {
            json_decref(whole);
            return NULL;
        }
        skip_lines(in);
        may_go_on = SKIP(in, ",");
    }
    return whole;
}

static json_t *take_value(struct span *in, int depth)
{
    AUTO_BUF struct buf text = {0};

    take_while(in, is_blank);
    if (SKIP(in, "["))
        return take_members(in, json_array(), "]", depth);
    if (SKIP(in, "{"))
        return take_members(in, json_object(), "}", depth);
    if (starts_string(*in))
        return take_string(in, &text) ? json_string(buf_str(&text)) : NULL;
    struct span literal = span_trim(take_while(in, is_literal_byte));

    if (span_is(literal, "true") || span_is(literal, "false"))
        return json_boolean(span_is(literal, "true"));
    if (!literal.len ||
        (isalpha(literal.data[0]) && !span_is(literal, "inf") && !span_is(literal, "nan")))
        return NULL;
    buf_add_byte(&text, '\0');
    buf_add(&text, literal);
    return json_stringn(buf_str(&text), text.len);
}

/* After its first bracket. Returns the table that the following lines fill. */
static json_t *take_header(struct span *in, json_t *root, int *depth)
{
    AUTO_BUF struct buf name = {0};
    bool is_list = SKIP(in, "[");
    json_t *holder = take_key(in, root, &name, depth);

    if (!holder || !span_skip(in, span_str(is_list ? "]]" : "]")))
        return NULL;
    if (is_list && !json_object_get(holder, buf_str(&name)))
        json_object_set_new(holder, buf_str(&name), json_array());
    if (is_list && json_array_append_new(json_object_get(holder, buf_str(&name)), json_object()))
        return NULL;
    return enter(holder, buf_str(&name));
}

json_t *toml_parse(struct span text)
{
    AUTO_JSON json_t *root = json_object();
    json_t *table = root;
    int depth = 0;

    for (skip_lines(&text); text.len; skip_lines(&text)) {
        if (SKIP(&text, "[")) {
            depth = 0;
            table = take_header(&text, root, &depth);
        } else if (!take_assignment(&text, table, depth)) {
            return NULL;
        }
        take_while(&text, is_blank);
        if (!table || (text.len && text.data[0] != '\n' && text.data[0] != '#'))
            return NULL;
    }
    return json_incref(root);
}

static void print_string(const char *text, struct buf *out)
{
    buf_add_byte(out, '"');
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++) {
        if (*byte < ' ' || *byte == 0x7f)
            buf_format(out, "\\u%04x", *byte);
        else if (*byte == '"' || *byte == '\\')
            buf_format(out, "\\%c", *byte);
        else
            buf_add_byte(out, *byte);
    }
    buf_add_byte(out, '"');
}

static void print_name(const char *name, struct buf *out)
{
    struct span rest = span_str(name);

    if (take_while(&rest, is_key_byte).len && !rest.len)
        buf_add_str(out, name);
    else
        print_string(name, out);
}

static void print_value(json_t *value, struct buf *out);

static void print_assignment(const char *name, json_t *value, struct buf *out)
{
    print_name(name, out);
    buf_add_str(out, " = ");
    print_value(value, out);
}

static void print_members(json_t *whole, struct buf *out)
{
    const char *name;
    json_t *member;
    size_t i = 0;

    buf_add_str(out, json_is_array(whole) ? "[" : "{");
    json_object_foreach(whole, name, member) {
        buf_add_str(out, i++ ? ", " : "");
        print_assignment(name, member, out);
    }
    json_array_foreach(whole, i, member) {
        buf_add_str(out, i ? ", " : "");
        print_value(member, out);
    }
    buf_add_str(out, json_is_array(whole) ? "]" : "}");
}

static void print_value(json_t *value, struct buf *out)
{
    if (json_is_array(value) || json_is_object(value))
        print_members(value, out);
    else if (text_of(value))
        print_string(text_of(value), out);
    else if (json_is_string(value))
        buf_add_str(out, json_string_value(value) + 1);
    else
        buf_add_str(out, json_is_true(value) ? "true" : "false");
}

static void print_table(json_t *table, struct buf *header, struct buf *out)
{
    size_t len = header->len;
    const char *name;
    json_t *member;

    json_object_foreach(table, name, member) {
        if (json_is_object(member))
            continue;
        print_assignment(name, member, out);
        buf_add_byte(out, '\n');
    }
    json_object_foreach(table, name, member) {
        if (!json_is_object(member) || out->len > MAX_SETTINGS_FILE_SIZE)
            continue;
        buf_add_str(header, len ? "." : "");
        print_name(name, header);
        buf_format(out, "\n[%s]\n", buf_str(header));
        print_table(member, header, out);
        buf_truncate(header, len);
    }
}

void toml_print(json_t *root, struct buf *out)
{
    AUTO_BUF struct buf header = {0};

    print_table(root, &header, out);
}
