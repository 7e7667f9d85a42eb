/* Whether the commands that a project asks for passed on the head's content. */
#pragma once

#include "audit/range/range.h"
#include "audit/review/review.h"

/* Later ones outrank earlier ones, but for the last two, of which the later attempt decides. */
enum check_status {
    CHECK_MISSING,
    CHECK_STALE,
    CHECK_FAILED,
    CHECK_PASSED,
};

#define MAX_OPEN_ATTEMPTS 16 /* of one check at once; further starts are passed over */

/* One start of a check's command. */
struct attempt {
    uint64_t seq, time; /* seq is 0 if there is none */
    uint32_t pid;
    bool awaits_interpreter; /* `env` is about to choose it */
    Enclog__Exit exit;
};

struct check {
    const struct wanted_check *wanted;
    enum check_status status;
    const char *why;        /* it is missing or stale */
    struct attempt attempt; /* that decides */
    size_t run;             /* of that, as in the range */

    /* In the log that is being read. The last to end decides, since a command may call itself. */
    struct attempt open[MAX_OPEN_ATTEMPTS], last_ended;
    size_t open_count;
};

struct checks {
    VEC(struct check) list;
    struct digest head;
    VEC(struct span) changed_tests; /* files of the diff that look like tests, or define them */
};

void checks_open(struct checks *checks, const struct requirements *requirements,
                 const struct range *range);
void checks_add_event(struct checks *checks, const Enclog__Header *header,
                      const struct event *event);
void checks_end_log(struct checks *checks, const struct review *review, size_t run);
void checks_judge(const struct checks *checks, failures *failed);

const char *check_status_name(enum check_status status);
/* "failed with exit 1", "is stale: ...". */
void add_check_outcome(struct buf *out, const struct check *check);
/* The command that an author types to renew it. */
void add_renewal(struct buf *out, const struct check *check);
