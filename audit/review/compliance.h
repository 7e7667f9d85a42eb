/* Holds a run against the requirements. */
#pragma once

#include "audit/review/requirements.h"
#include "audit/summary/summary.h"

struct failure {
    const char *requirement; /* its key */
    uint64_t record;         /* the first one at fault, or 0 */
    char reason[400];
};

typedef VEC(struct failure) failures;

/* Keeps only the first failure of each requirement. */
void fail_requirement(failures *list, const char *requirement, uint64_t record, const char *format,
                      ...) PRINTF_LIKE(4);

/* Whether a run may have this rule beyond the defaults. Of the header, only the paths count. */
bool accepts_grant(const struct requirements *requirements, const Enclog__Header *header,
                   const Enclog__Rule *rule);

/* For each record, since a summary keeps only so many denials. */
void check_record(failures *list, const struct requirements *requirements,
                  const Enclog__Header *header, const struct event *event);
/* For the rest. */
void check_run(failures *list, const struct requirements *requirements,
               const struct summary *summary);
