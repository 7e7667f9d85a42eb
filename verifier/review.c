#include "verifier/review.h"

#include <stdlib.h>

struct hearing {
    struct review *review;
    const struct requirements *requirements;
    struct hearer next;
};

static void hear(void *context, const struct event *event)
{
    struct hearing *hearing = context;

    check_record(&hearing->review->failed, hearing->requirements, hearing->review->log.header,
                 event);
    hearing->next.hear(hearing->next.context, event);
}

static void check_requirements(struct review *review, const struct requirements *requirements)
{
    if (review_is_authentic(review))
        check_run(&review->failed, requirements, review->log.header, &review->summary);
    else
        review->failed.len = 0;
    FOR_EACH(failure, &review->failed)
        found(&review->finding, VERDICT_REJECTED, failure->record, "requirement %s fails: %s",
              failure->requirement, failure->reason);
}

void review_log(struct review *review, const struct terms *terms, struct hearer hearer)
{
    struct hearing hearing = {review, &terms->requirements, hearer};

    if (review->log.header) {
        review->revoked = revoked_has(&terms->revoked, review->log.signer, &review->finding);
        if (!review->revoked)
            review->signer =
                signers_find(&terms->signers, review->log.signer, time(NULL), &review->finding);
        /* An unknown signer's log is read too: "altered" outranks "untrusted". */
        summarise(&review->summary, &review->log,
                  review->signer ? &(struct hearer){hear, &hearing} : NULL);
    }
    found_also(&review->finding, &review->log.finding);
    check_requirements(review, &terms->requirements);
    if (review_is_authentic(review))
        advisories_find(&review->advisories, review->log.header);
    /* "Verified" must be earned, not merely the absence of a complaint. */
    if (!review->log.seal || !review->signer)
        found(&review->finding, VERDICT_INCOMPLETE, 0, "it was not read to its seal");
}

bool review_is_authentic(const struct review *review)
{
    return review->signer &&
           verdict_worse(review->finding.verdict, VERDICT_INCOMPLETE) == VERDICT_INCOMPLETE;
}

bool review_offers_trust(const struct review *review)
{
    return review->finding.verdict == VERDICT_UNTRUSTED && !review->revoked;
}

void review_free(struct review *review)
{
    free(review->failed.at);
    free(review->advisories.at);
    summary_free(&review->summary);
    log_close(&review->log);
}
