#include "common/escape.h"

/* Code points that move the cursor, reorder text or cannot be seen. */
static const struct {
    uint32_t first, last;
} unprintable[] = {
    {0x0000, 0x001f}, {0x007f, 0x009f},   {0x00ad, 0x00ad}, {0x034f, 0x034f}, {0x061c, 0x061c},
    {0x115f, 0x1160}, {0x180e, 0x180e},   {0x200b, 0x200f}, {0x2028, 0x202e}, {0x2060, 0x206f},
    {0x3164, 0x3164}, {0xfe00, 0xfe0f},   {0xfeff, 0xfeff}, {0xffa0, 0xffa0}, {0xfff9, 0xfffb},
    {0xfffe, 0xffff}, {0xe0000, 0xe0fff},
};

static bool is_printable(uint32_t code_point)
{
    FOR_EACH_IN_ARRAY(range, unprintable)
        if (code_point <= range->last)
            return code_point < range->first;
    return true;
}

/* The length of the UTF-8 character that starts the text, or 0 if it is not valid. */
static size_t decode_utf8(struct span text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t value = text.data[0];
    size_t len = value < 0x80 ? 1 : value < 0xe0 ? 2 : value < 0xf0 ? 3 : 4;

    if (len > text.len || (value >= 0x80 && value < 0xc0) || value > 0xf4)
        return 0;
    if (len > 1)
        value &= 0x7fU >> len;
    for (size_t i = 1; i < len; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (text.data[i] & 0x3fU);
    }
    if (value < smallest[len] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return len;
}

static size_t add_escaped_byte(struct buf *out, uint8_t byte)
{
    static const char hex[] = "0123456789abcdef";
    const char escape[] = {'\\', 'x', hex[byte >> 4], hex[byte & 15]};

    buf_add(out, SPAN_OF(escape));
    return 1;
}

void escape_for_terminal(struct buf *out, struct span text)
{
    while (text.len) {
        uint32_t code_point;
        size_t len = decode_utf8(text, &code_point);

        if (text.data[0] == '\\')
            buf_add_byte(out, '\\');
        if (len && is_printable(code_point))
            buf_add(out, span_at(text.data, len));
        else
            len = add_escaped_byte(out, text.data[0]);
        text = span_at(text.data + len, text.len - len);
    }
}

static bool reads_as_escape(struct span text)
{
    if (!span_skip(&text, SPAN_LITERAL("\\x")) || text.len < 2)
        return false;
    return span_starts(text, SPAN_LITERAL("5c")) ||
           (span_has(SPAN_LITERAL("89abcdef"), text.data[0]) &&
            span_has(SPAN_LITERAL("0123456789abcdef"), text.data[1]));
}

void escape_to_utf8(struct buf *out, struct span text)
{
    while (text.len) {
        uint32_t code_point;
        size_t len = decode_utf8(text, &code_point);

        if (len && !reads_as_escape(text))
            buf_add(out, span_at(text.data, len));
        else
            len = add_escaped_byte(out, text.data[0]);
        text = span_at(text.data + len, text.len - len);
    }
}

void shorten_line(struct buf *line, size_t limit)
{
    if (line->len <= limit)
        return;
    size_t omitted = line->len - limit;

    buf_truncate(line, limit);
    buf_format(line, "... (%zu more bytes)", omitted);
}

void flush_line(FILE *out, struct buf *line)
{
    AUTO_BUF struct buf escaped = {0};

    escape_for_terminal(&escaped, buf_span(line));
    buf_add_byte(&escaped, '\n');
    fwrite(escaped.data, 1, escaped.len, out);
    buf_truncate(line, 0);
}

void print_line(FILE *out, const char *format, ...)
{
    AUTO_BUF struct buf line = {0};
    va_list args;

    va_start(args, format);
    buf_vformat(&line, format, args);
    va_end(args);
    flush_line(out, &line);
}
