/* SHA-256. */
#pragma once

#include "common/span.h"

#define DIGEST_SIZE ((size_t)32)

struct digest {
    uint8_t bytes[DIGEST_SIZE];
};

struct digest_hex {
    char text[2 * DIGEST_SIZE + 1];
};

/* The hash of the given spans, one after the other. */
#define DIGEST(...) \
    digest_parts((const struct span[]){__VA_ARGS__}, COUNT(((const struct span[]){__VA_ARGS__})))

struct digest digest_parts(const struct span *parts, size_t count);
/* Hashes a whole file, whatever its offset. Returns 0 or negative errno. */
MUST_CHECK int digest_file(int fd, struct digest *out);

/* Fails unless the span is exactly one digest long. */
MUST_CHECK bool digest_parse(struct span bytes, struct digest *out);
bool digest_equal(const struct digest *a, const struct digest *b);
struct digest_hex digest_hex(const struct digest *digest);
