/* A growable byte buffer. Once anything was added, a NUL follows the content. */
#pragma once

#include <stdarg.h>

#include "common/alloc.h"
#include "common/span.h"

struct buf {
    uint8_t *data;
    size_t len, capacity;
};

#define AUTO_BUF __attribute__((cleanup(buf_free)))

void buf_free(struct buf *buf);
/* Makes the content len bytes longer and returns the new, uninitialised part. */
uint8_t *buf_extend(struct buf *buf, size_t len) NEVER_NULL;
void buf_truncate(struct buf *buf, size_t len);
void buf_add(struct buf *buf, struct span bytes);
void buf_add_str(struct buf *buf, const char *text);
void buf_add_byte(struct buf *buf, uint8_t byte);
void buf_add_be32(struct buf *buf, uint32_t value);
/* "12 B", "1.4 KiB". */
void buf_add_size(struct buf *buf, uint64_t bytes);
void buf_add_base64(struct buf *buf, struct span bytes, bool padded);
/* Decodes padded base64, ignoring line ends. */
MUST_CHECK bool buf_add_unbase64(struct buf *buf, struct span text);
void buf_format(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
void buf_vformat(struct buf *buf, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

static inline struct span buf_span(const struct buf *buf)
{
    return span_at(buf->data, buf->len);
}

static inline const char *buf_str(const struct buf *buf)
{
    return buf->data ? (const char *)buf->data : "";
}
