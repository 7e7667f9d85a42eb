#include "launcher/agent/formats.h"

#include <ctype.h>

#include "common/path.h"
#include "launcher/agent/toml.h"

#define ESCAPE_SIZE 6 /* of \uXXXX */

enum format format_of(const char *name)
{
    if (str_ends(name, ".json") || str_ends(name, ".jsonc"))
        return FORMAT_JSON;
    return str_ends(name, ".toml") ? FORMAT_TOML : FORMAT_NONE;
}

const char *text_of(const json_t *value)
{
    const char *text = json_string_value(value);

    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

/* 1 for the escape of a high surrogate, 2 for that of a low one, and otherwise 0. */
static int surrogate_at(struct span in)
{
    uint64_t code;

    if (!span_skip(&in, SPAN_LITERAL("\\u")) || !span_number(span_head(in, 4), 16, &code))
        return 0;
    return code >> 10 == 0x36 ? 1 : code >> 10 == 0x37 ? 2 : 0;
}

/* JavaScript leaves half a pair where it cuts a text, and jansson would refuse the whole file. */
static void copy_escape(struct span *in, struct buf *out)
{
    struct span after = *in, taken;
    int half = surrogate_at(*in);
    bool is_pair = half == 1 && span_take(&after, ESCAPE_SIZE, &taken) && surrogate_at(after) == 2;
    size_t len = is_pair ? 2 * ESCAPE_SIZE : half ? ESCAPE_SIZE : 2;

    if (span_take(in, span_head(*in, len).len, &taken))
        buf_add(out, half && !is_pair ? SPAN_LITERAL("\\ufffd") : taken);
}

static void copy_string(struct span *in, struct buf *out)
{
    buf_add_byte(out, '"');
    for (struct span plain; in->len;) {
        size_t len = 0;

        while (len < in->len && in->data[len] != '"' && in->data[len] != '\\')
            len++;
        bool is_last = len < in->len && in->data[len] == '"';

        if (span_take(in, len + is_last, &plain))
            buf_add(out, plain);
        if (is_last)
            return;
        copy_escape(in, out);
    }
}

static void skip_past(struct span *in, const char *end)
{
    for (struct span byte; !span_skip(in, span_str(end)) && span_take(in, 1, &byte);)
        continue;
}

static void make_strict(struct span in, struct buf *out)
{
    size_t comma = 0; /* where the last one is, if only blanks have followed */

    for (struct span byte; span_take(&in, 1, &byte);) {
        uint8_t c = byte.data[0];

        if (c == '/' && span_skip(&in, SPAN_LITERAL("/"))) {
            skip_past(&in, "\n");
        } else if (c == '/' && span_skip(&in, SPAN_LITERAL("*"))) {
            skip_past(&in, "*/");
        } else if (!isspace(c)) {
            if (comma && (c == '}' || c == ']'))
                buf_truncate(out, comma);
            comma = c == ',' ? out->len : 0;
            if (c == '"')
                copy_string(&in, out);
            else
                buf_add_byte(out, c);
        }
    }
}

json_t *settings_parse(enum format format, struct span text)
{
    AUTO_BUF struct buf strict = {0};

    span_skip(&text, SPAN_LITERAL("\xef\xbb\xbf"));
    if (format == FORMAT_TOML)
        return toml_parse(text);
    make_strict(text, &strict);
    return strict.len ? json_loadb(buf_str(&strict), strict.len, JSON_ALLOW_NUL, NULL)
                      : json_object();
}

static int add_piece(const char *piece, size_t len, void *out)
{
    buf_add(out, span_at(piece, len));
    return ((struct buf *)out)->len > MAX_SETTINGS_FILE_SIZE ? -1 : 0;
}

/* Indentation and headers can make a tree that a run has chosen a thousand times as long. */
bool settings_print(enum format format, json_t *root, struct buf *out)
{
    if (format == FORMAT_TOML)
        toml_print(root, out);
    else if (json_dump_callback(root, add_piece, out, JSON_INDENT(2)) == 0)
        buf_add_byte(out, '\n');
    return out->len <= MAX_SETTINGS_FILE_SIZE;
}
