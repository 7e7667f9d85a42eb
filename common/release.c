#include "common/release.h"

#include <ctype.h>

bool release_take(struct span *text, struct release *release)
{
    *release = (struct release){0};
    FOR_EACH_IN_ARRAY(part, release->parts) {
        struct span digits = span_at(text->data, 0);

        while (digits.len < text->len && isdigit(text->data[digits.len]))
            digits.len++;
        if (!span_number(digits, 10, part) || !span_skip(text, digits))
            return false;
        if (part == &release->parts[VERSION_PARTS - 1] || !span_skip(text, SPAN_LITERAL(".")))
            break;
    }
    return true;
}

bool release_is_reached(const struct release *least, struct span text)
{
    struct release release;

    if (!release_take(&text, &release))
        release = (struct release){0};
    for (size_t i = 0; i < VERSION_PARTS; i++)
        if (release.parts[i] != least->parts[i])
            return release.parts[i] > least->parts[i];
    return true;
}
