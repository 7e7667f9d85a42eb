#include "launcher/reasons.h"

#include <ctype.h>

#include "audit/summary/concern.h"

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

const char *reason_text_for(enum reason reason, Enclog__Deny__Op op, const char *path,
                            const char *to)
{
    enum remedy remedy = reason_remedy(reason);
    bool grants_path = remedy == REMEDY_READ || remedy == REMEDY_WRITE || remedy == REMEDY_PIN ||
                       remedy == REMEDY_PARENT;
    bool is_about_name = op == ENCLOG__DENY__OP__CREATE || op == ENCLOG__DENY__OP__REMOVE ||
                         op == ENCLOG__DENY__OP__RENAME || op == ENCLOG__DENY__OP__LINK;

    if (grants_path && (is_credential(path) || is_credential(to)))
        return "no rule allows it, and it looks like a credential, which a run should not have";
    /* The path itself may be granted already. */
    if (reason == REASON_NO_WRITE_RULE && is_about_name)
        return "no rule lets the run change the directory around it; there, --write would";
    return reason_text(reason);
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
