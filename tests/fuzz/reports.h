/* Reviews a log as auditverify does, and checks what every format prints about it. */
#pragma once

#include "audit/review/review.h"

/* Text that must never reach a page as markup. Seeds have it in each field. */
#define CANARY "<evil"

enum verdict review_and_report(struct span log, const struct terms *terms,
                               struct event_callback callback);
