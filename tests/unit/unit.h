/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <sodium.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/path.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...) \
    int main(void) \
    { \
        const struct CMUnitTest tests[] = {__VA_ARGS__}; \
        return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL); \
    }

/* Seeded, so that a failure repeats. */
static inline size_t random_below(size_t limit)
{
    static unsigned short seed[3] = {0x454e, 0x434c, 0x4f53};

    return (size_t)nrand48(seed) % limit;
}

#define PICK(array) (array)[random_below(COUNT(array))]

static inline void flip_random_bit(struct buf *bytes)
{
    if (!bytes->len)
        abort();
    bytes->data[random_below(bytes->len)] ^= (uint8_t)(1 << random_below(8));
}

static inline void assert_span_is(struct span span, const char *text)
{
    AUTO_FREE char *copy = xmemdup(span.data, span.len);

    assert_string_equal(copy, text);
    assert_int_equal(span.len, strlen(text));
}

static inline char *scratch_directory(void)
{
    char template[] = "/tmp/enclos-unit-XXXXXX";

    assert_non_null(mkdtemp(template));
    return realpath(template, NULL);
}
