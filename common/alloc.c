#include "common/alloc.h"

#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/diag.h"

void *xcalloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);

    if (!memory)
        die_out_of_memory();
    return memory;
}

void *xguarded(size_t size)
{
    void *memory = sodium_malloc(size);

    if (!memory)
        die_out_of_memory();
    return memory;
}

void *xmemdup(const void *data, size_t len)
{
    void *copy = xcalloc(len + 1, 1);

    return len ? memcpy(copy, data, len) : copy;
}

char *xstrdup(const char *text)
{
    return xmemdup(text, strlen(text));
}

char *xformat(const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    int len = vasprintf(&text, format, args);
    va_end(args);
    if (len < 0)
        die_out_of_memory();
    return text;
}

/* In bytes, since there can be a million short arrays of large items. */
#define SPARE_BYTES 128

void *xreserve(void *array, size_t *capacity, size_t needed, size_t size)
{
    if (array && needed <= *capacity)
        return array;
    *capacity = needed + needed / 2 + SPARE_BYTES / size;
    array = *capacity < needed ? NULL : reallocarray(array, *capacity, size);
    if (!array)
        die_out_of_memory();
    return array;
}

void strings_free(strings *list)
{
    FOR_EACH(item, list)
        free(*item);
    free(list->at);
    *list = (strings){0};
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(strings *list)
{
    if (list->len)
        qsort(list->at, list->len, sizeof(*list->at), compare_strings);
}
