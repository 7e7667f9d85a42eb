/* A view of bytes, and the one bounded reader for foreign input. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/macros.h"

struct span {
    const uint8_t *data;
    size_t len;
};

#define SPAN_OF(object) span_at(&(object), sizeof(object))
#define SPAN_LITERAL(text) span_at(text, sizeof(text) - 1)

static inline struct span span_at(const void *data, size_t len)
{
    return (struct span){data, len};
}

static inline struct span span_str(const char *text)
{
    return span_at(text, strlen(text));
}

/* The first bytes, or all if there are no more. */
static inline struct span span_head(struct span span, size_t most)
{
    return span_at(span.data, span.len < most ? span.len : most);
}

/* Bytewise order; a prefix sorts first. */
int span_compare(struct span a, struct span b);

static inline bool span_equal(struct span a, struct span b)
{
    return a.len == b.len && (!a.len || memcmp(a.data, b.data, a.len) == 0);
}

static inline bool span_is(struct span span, const char *text)
{
    return span_equal(span, span_str(text));
}

bool span_is_nocase(struct span span, const char *text);
bool span_starts(struct span span, struct span prefix);
bool span_ends(struct span span, struct span suffix);
bool span_contains(struct span span, struct span part);
bool span_has(struct span span, uint8_t byte);

/* Without the spaces and tabs at either end. */
struct span span_trim(struct span span);
/* Takes digits only, in base 10 or 16, and fails on overflow. */
MUST_CHECK bool span_number(struct span span, unsigned base, uint64_t *number);

/* This and those below remove what they read from the front of `in`, or fail if it is short. */
MUST_CHECK static inline bool span_take(struct span *in, size_t len, struct span *out)
{
    if (len > in->len)
        return false;
    *out = span_at(in->data, len);
    if (len)
        *in = span_at(in->data + len, in->len - len);
    return true;
}

MUST_CHECK bool span_take_be32(struct span *in, uint32_t *out);
/* Takes the bytes up to the separator, or all of them, and drops the separator. */
MUST_CHECK bool span_take_until(struct span *in, uint8_t separator, struct span *out);
/* Words are parted by spaces and tabs. */
MUST_CHECK bool span_take_word(struct span *in, struct span *word);
/* Removes the prefix if it is there. */
bool span_skip(struct span *in, struct span prefix);
