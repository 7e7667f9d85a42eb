#include "audit/review/review.h"

#include <stdlib.h>

#include "audit/sshcert.h"

static void find_signer(struct review *review, const struct terms *terms)
{
    struct span key = review->log.signer;

    review->revoked = revoked_has(&terms->revoked, key, &review->finding);
    if (!review->revoked)
        review->signer = signers_find(&terms->signers, key, time(NULL), &review->finding);
    if (review->signer)
        review->signer_name = signer_name(review->signer, key);
}

/* An unknown signer's log is read too, since "altered" outranks "untrusted". */
static void read_records(struct review *review, const struct requirements *requirements,
                         struct event_callback callback)
{
    if (review->signer)
        summary_begin(&review->summary, &review->log);
    for (const struct event *event; (event = log_next(&review->log));) {
        if (!review->signer)
            continue;
        summary_add(&review->summary, event);
        check_record(&review->failed, requirements, review->log.header, event);
        if (callback.on_event)
            callback.on_event(callback.context, review, event);
    }
    summary_finish(&review->summary);
}

static void check_requirements(struct review *review, const struct requirements *requirements)
{
    check_run(&review->failed, requirements, &review->summary);
    FOR_EACH(failure, &review->failed)
        found(&review->finding, VERDICT_REJECTED, failure->record, "requirement %s fails: %s",
              failure->requirement, failure->reason);
}

void review_log(struct review *review, const struct terms *terms, struct event_callback callback)
{
    if (review->log.header) {
        find_signer(review, terms);
        read_records(review, &terms->requirements, callback);
    }
    found_also(&review->finding, &review->log.finding);
    if (review_is_authentic(review))
        check_requirements(review, &terms->requirements);
    else
        review->failed.len = 0;
    /* "Verified" must be earned, not merely the absence of a complaint. */
    if (!review->log.seal || !review->signer)
        found(&review->finding, VERDICT_INCOMPLETE, 0, "it was not read to its seal");
}

bool review_is_authentic(const struct review *review)
{
    return review->signer &&
           verdict_worse(review->finding.verdict, VERDICT_INCOMPLETE) == VERDICT_INCOMPLETE;
}

enum verdict review_effect(const struct review *review)
{
    return review->is_accepted_unsealed ? VERDICT_VERIFIED : review->finding.verdict;
}

bool review_has_problem(const struct review *review)
{
    return review_effect(review) != VERDICT_VERIFIED && review_effect(review) != VERDICT_REJECTED;
}

bool review_offers_trust(const struct review *review)
{
    return review->finding.verdict == VERDICT_UNTRUSTED && !review->revoked &&
           !sshcert_parse(review->log.signer, &(struct sshcert){0});
}

void review_free(struct review *review)
{
    free(review->failed.at);
    summary_free(&review->summary);
    log_close(&review->log);
}
