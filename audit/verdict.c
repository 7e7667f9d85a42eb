#include "audit/verdict.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    int severity;
} verdicts[] = {
    [VERDICT_VERIFIED] = {"verified", 0},     [VERDICT_REJECTED] = {"rejected", 1},
    [VERDICT_INCOMPLETE] = {"incomplete", 2}, [VERDICT_UNTRUSTED] = {"untrusted", 3},
    [VERDICT_UNREADABLE] = {"unreadable", 4}, [VERDICT_ALTERED] = {"altered", 5},
};

const char *verdict_name(enum verdict verdict)
{
    return verdicts[verdict].name;
}

enum verdict verdict_worse(enum verdict a, enum verdict b)
{
    return verdicts[b].severity > verdicts[a].severity ? b : a;
}

bool found(struct finding *finding, enum verdict verdict, uint64_t record, const char *format, ...)
{
    va_list args;

    if (verdict_worse(finding->verdict, verdict) == finding->verdict)
        return false;
    finding->verdict = verdict;
    finding->record = record;
    va_start(args, format);
    vsnprintf(finding->reason, sizeof(finding->reason), format, args);
    va_end(args);
    return false;
}

bool found_also(struct finding *finding, const struct finding *other)
{
    return found(finding, other->verdict, other->record, "%s", other->reason);
}
