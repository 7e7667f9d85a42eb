#include "common/text.h"

#include <endian.h>

enum encoding {
    UTF8,
    UTF16_LE,
    UTF16_BE
};

static enum encoding detect(struct span raw)
{
    if (raw.len < 2)
        return UTF8;
    if (span_starts(raw, SPAN_LITERAL("\xff\xfe")) || (raw.data[0] && !raw.data[1]))
        return UTF16_LE;
    if (span_starts(raw, SPAN_LITERAL("\xfe\xff")) || (!raw.data[0] && raw.data[1]))
        return UTF16_BE;
    return UTF8;
}

static void add_utf8(struct buf *out, uint32_t code_point)
{
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);

    buf_add_byte(out, (uint8_t)(lead[more] | code_point >> 6 * more));
    while (more--)
        buf_add_byte(out, (uint8_t)(0x80 | (code_point >> 6 * more & 0x3f)));
}

static bool take_unit(struct span *in, enum encoding encoding, uint32_t *unit)
{
    struct span bytes;
    uint16_t stored;

    if (!span_take(in, sizeof(stored), &bytes))
        return false;
    memcpy(&stored, bytes.data, sizeof(stored));
    *unit = encoding == UTF16_LE ? le16toh(stored) : be16toh(stored);
    return true;
}

/* Not iconv(3): it loads modules at run time, which a static or confined program cannot. */
static bool convert_utf16(struct span in, enum encoding encoding, struct buf *out)
{
    uint32_t unit, low;

    while (take_unit(&in, encoding, &unit)) {
        if (unit >= 0xd800 && unit <= 0xdfff) {
            if (unit > 0xdbff || !take_unit(&in, encoding, &low) || low >> 10 != 0x37)
                return false;
            unit = 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
        }
        add_utf8(out, unit);
    }
    return in.len == 0;
}

bool text_normalise(struct span raw, struct buf *out)
{
    AUTO_BUF struct buf converted = {0};
    enum encoding encoding = detect(raw);

    if (encoding != UTF8) {
        if (!convert_utf16(raw, encoding, &converted))
            return false;
        raw = buf_span(&converted);
    }
    /* Beside LF, a lone CR must not end a line: other tools show what follows as the same line. */
    uint8_t line_end = span_has(raw, '\n') ? '\n' : '\r';

    for (struct span line; span_take_until(&raw, line_end, &line);) {
        /* Files that were joined with cat carry a mark at the start of later lines too. */
        span_skip(&line, SPAN_LITERAL("\xef\xbb\xbf"));
        while (line.len && line.data[line.len - 1] == '\r')
            line.len--;
        buf_add(out, line);
        buf_add_byte(out, '\n');
    }
    return !span_has(buf_span(out), '\0');
}
