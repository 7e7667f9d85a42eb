#include "tests/fuzz/fuzz.h"

#include <jansson.h>
#include <sodium.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    REQUIRE(sodium_init() >= 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz(span_at(data, size));
    return 0;
}

void property_fails(const char *file, int line, const char *property)
{
    /* Not to stderr, which a target may be capturing. */
    dprintf(STDERR_FILENO, "%s:%d: property fails: %s\n", file, line, property);
    abort();
}

/* It shares no code with common/escape.c, and is too hot to be worth tracing. */
#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#endif
bool is_inert(struct span text, const char *allowed)
{
    json_t *valid = json_stringn(text.len ? (const char *)text.data : "", text.len);
    bool inert = valid != NULL;

    json_decref(valid);
    for (uint32_t i = 0, last = 0; inert && i < text.len; i++) {
        uint8_t byte = text.data[i];

        last = (last << 8 | byte) & 0xffffff;
        if (byte < ' ' || byte == 0x7f)
            inert = byte && strchr(allowed, byte);
        else
            inert = (last & 0xffe0) != 0xc280 && !(last >= 0xe280a8 && last <= 0xe280ae) &&
                    !(last >= 0xe281a6 && last <= 0xe281a9);
    }
    return inert;
}

void require_line_number(const char *problem, struct span input)
{
    REQUIRE(span_starts(span_str(problem), SPAN_LITERAL("f:")));
    unsigned long line = strtoul(problem + strlen("f:"), NULL, 10);

    REQUIRE(line >= 1 && line <= input.len + 2);
}
