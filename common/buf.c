#include "common/buf.h"

#include <endian.h>
#include <sodium.h>
#include <stdio.h>

#include "common/cleanup.h"
#include "common/diag.h"

void buf_free(struct buf *buf)
{
    free_pointer(&buf->data);
    *buf = (struct buf){0};
}

uint8_t *buf_extend(struct buf *buf, size_t len)
{
    size_t start = buf->len;

    if (len >= SIZE_MAX - start)
        die_out_of_memory();
    buf->data = xreserve(buf->data, &buf->capacity, start + len + 1, 1);
    buf_truncate(buf, start + len);
    return buf->data + start;
}

void buf_truncate(struct buf *buf, size_t len)
{
    buf->len = len;
    if (buf->data)
        buf->data[len] = '\0';
}

void buf_add(struct buf *buf, struct span bytes)
{
    if (bytes.len)
        memcpy(buf_extend(buf, bytes.len), bytes.data, bytes.len);
}

void buf_add_str(struct buf *buf, const char *text)
{
    buf_add(buf, span_str(text));
}

void buf_add_byte(struct buf *buf, uint8_t byte)
{
    *buf_extend(buf, 1) = byte;
}

void buf_add_be32(struct buf *buf, uint32_t value)
{
    uint32_t big_endian = htobe32(value);

    buf_add(buf, SPAN_OF(big_endian));
}

void buf_add_size(struct buf *buf, uint64_t bytes)
{
    const char *unit = "KMGTPE";
    uint64_t scale = KIB;

    for (; bytes / scale >= KIB; scale *= KIB)
        unit++;
    if (bytes < KIB)
        buf_format(buf, "%u B", (unsigned)bytes);
    else
        buf_format(buf, "%.1f %ciB", (double)bytes / (double)scale, *unit);
}

void buf_add_base64(struct buf *buf, struct span bytes, bool padded)
{
    int variant =
        padded ? sodium_base64_VARIANT_ORIGINAL : sodium_base64_VARIANT_ORIGINAL_NO_PADDING;
    size_t size = sodium_base64_encoded_len(bytes.len, variant);

    sodium_bin2base64((char *)buf_extend(buf, size - 1), size, bytes.data, bytes.len, variant);
}

bool buf_add_unbase64(struct buf *buf, struct span text)
{
    size_t start = buf->len, len = 0;
    bool valid = text.len && sodium_base642bin(buf_extend(buf, text.len), text.len,
                                               (const char *)text.data, text.len, "\r\n", &len,
                                               NULL, sodium_base64_VARIANT_ORIGINAL) == 0;

    buf_truncate(buf, valid ? start + len : start);
    return valid;
}

void buf_vformat(struct buf *buf, const char *format, va_list args)
{
    char *text;
    int len = vasprintf(&text, format, args);

    if (len < 0)
        die_out_of_memory();
    buf_add(buf, span_at(text, (size_t)len));
    free(text);
}

void buf_format(struct buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    buf_vformat(buf, format, args);
    va_end(args);
}
