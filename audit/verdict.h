/* The verdicts, and the problem that decides a log's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/macros.h"

/* The values are auditverify's exit codes. */
enum verdict {
    VERDICT_VERIFIED = 0,
    VERDICT_ALTERED = 1,
    VERDICT_UNREADABLE = 2,
    VERDICT_INCOMPLETE = 3,
    VERDICT_UNTRUSTED = 4,
    VERDICT_REJECTED = 5,
};

const char *verdict_name(enum verdict verdict);
enum verdict verdict_worse(enum verdict a, enum verdict b);

/* The most severe problem found so far. All zero means none. */
struct finding {
    enum verdict verdict;
    uint64_t record; /* the first record in doubt, or 0 */
    char reason[512];
};

/* Notes a problem, unless one as severe is known. Returns false, for `return found(...)`. */
bool found(struct finding *finding, enum verdict verdict, uint64_t record, const char *format, ...)
    PRINTF_LIKE(4);
/* The same for a problem that was noted elsewhere. */
bool found_also(struct finding *finding, const struct finding *other);
