#include "launcher/reasons.h"

#include <ctype.h>

static const struct {
    struct reason_code name;
    enum remedy remedy;
    const char *text;
} reasons[REASON_COUNT] = {
#define REASON(name, remedy, text) [REASON_##name] = {{#name}, REMEDY_##remedy, text},
#include "launcher/reasons.def"
};

struct reason_code reason_code(enum reason reason)
{
    struct reason_code code = reasons[reason].name;

    for (char *letter = code.text; *letter; letter++)
        *letter = (char)tolower(*letter);
    return code;
}

const char *reason_text(enum reason reason)
{
    return reasons[reason].text;
}

enum remedy reason_remedy(enum reason reason)
{
    return reasons[reason].remedy;
}

enum reason reason_with_code(struct span code)
{
    for (enum reason reason = NO_REASON + 1; reason < REASON_COUNT; reason++)
        if (span_is(code, reason_code(reason).text))
            return reason;
    return NO_REASON;
}
