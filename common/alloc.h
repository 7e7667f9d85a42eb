/* Allocation that ends the program when memory runs out, and a growable array. */
#pragma once

#include <stddef.h>

#include "common/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed memory. */
void *xcalloc(size_t count, size_t size) NEVER_NULL;
/* Memory for keys, between guard pages. Release it with sodium_free(), which wipes it. */
void *xguarded(size_t size) NEVER_NULL;
/* A copy of len bytes, followed by a NUL. */
void *xmemdup(const void *data, size_t len) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xformat(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
/* Returns the array with room for `needed` items, and updates *capacity. */
void *xreserve(void *array, size_t *capacity, size_t needed, size_t size) NEVER_NULL;

#define VEC(type) \
    struct { \
        type *at; \
        size_t len, capacity; \
    }

#define VEC_PUSH(vec, ...) \
    do { \
        (vec)->at = \
            xreserve((vec)->at, &(vec)->capacity, (vec)->len + 1, sizeof(__typeof__(*(vec)->at))); \
        (vec)->at[(vec)->len++] = (__VA_ARGS__); \
    } while (0)

#define FOR_EACH(item, vec) \
    for (__auto_type item = (vec)->at; item && item < (vec)->at + (vec)->len; item++)

typedef VEC(char *) strings;

#define AUTO_STRINGS __attribute__((cleanup(strings_free)))

/* Frees the array and each string in it. */
void strings_free(strings *list);
void strings_sort(strings *list);
