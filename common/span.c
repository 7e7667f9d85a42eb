#include "common/span.h"

#include <ctype.h>

int span_compare(struct span a, struct span b)
{
    size_t shared = a.len < b.len ? a.len : b.len;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;

    return order ? order : (a.len > b.len) - (a.len < b.len);
}

bool span_is_nocase(struct span span, const char *text)
{
    return span.len == strlen(text) && strncasecmp((const char *)span.data, text, span.len) == 0;
}

bool span_starts(struct span span, struct span prefix)
{
    return span.len >= prefix.len && span_equal(span_at(span.data, prefix.len), prefix);
}

bool span_ends(struct span span, struct span suffix)
{
    return span.len >= suffix.len &&
           (!suffix.len || memcmp(span.data + span.len - suffix.len, suffix.data, suffix.len) == 0);
}

bool span_contains(struct span span, struct span part)
{
    return span.len && memmem(span.data, span.len, part.data, part.len);
}

bool span_has(struct span span, uint8_t byte)
{
    return span.len && memchr(span.data, byte, span.len);
}

bool span_take_be32(struct span *in, uint32_t *out)
{
    struct span bytes;

    if (!span_take(in, 4, &bytes))
        return false;
    *out = 0;
    for (size_t i = 0; i < 4; i++)
        *out = *out << 8 | bytes.data[i];
    return true;
}

bool span_take_until(struct span *in, uint8_t separator, struct span *out)
{
    if (!in->len)
        return false;
    const uint8_t *end = memchr(in->data, separator, in->len);
    size_t len = end ? (size_t)(end - in->data) : in->len, used = len + (end != NULL);

    *out = span_at(in->data, len);
    *in = span_at(in->data + used, in->len - used);
    return true;
}

bool span_take_word(struct span *in, struct span *word)
{
    size_t len = 0;

    *in = span_trim(*in);
    while (len < in->len && !span_has(SPAN_LITERAL(" \t"), in->data[len]))
        len++;
    return len && span_take(in, len, word);
}

bool span_skip(struct span *in, struct span prefix)
{
    struct span skipped;

    return span_starts(*in, prefix) && span_take(in, prefix.len, &skipped);
}

struct span span_trim(struct span span)
{
    while (span.len && isblank(span.data[0]))
        span = span_at(span.data + 1, span.len - 1);
    while (span.len && isblank(span.data[span.len - 1]))
        span.len--;
    return span;
}

bool span_number(struct span span, unsigned base, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < span.len; i++) {
        int c = tolower(span.data[i]);
        unsigned digit = (unsigned)(isdigit(c) ? c - '0' : c - 'a' + 10);

        if (!isxdigit(c) || digit >= base || *number > (UINT64_MAX - digit) / base)
            return false;
        *number = *number * base + digit;
    }
    return span.len > 0;
}
