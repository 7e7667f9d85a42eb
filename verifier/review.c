#include "verifier/review.h"

#include <inttypes.h>

#include "common/diag.h"

static void check_requirements(struct review *review)
{
    const struct summary *summary = &review->summary;

    FOR_EACH(change, &summary->protected)
        if (!change->tracked)
            found(&review->finding, VERDICT_REJECTED, change->seq,
                  "%" PRIu64 " protected path%s changed during the run; the author should look at "
                  "the list before using git there",
                  summary->protected_changes, plural(summary->protected_changes));
    if (summary->withheld)
        found(&review->finding, VERDICT_REJECTED, summary->first_withheld,
              "the text of %" PRIu64 " record%s is withheld, first that of record %" PRIu64
              "; ask for the original log",
              summary->withheld, plural(summary->withheld), summary->first_withheld);
}

void review_log(struct review *review, const char *path, const struct signers *signers,
                const struct revoked *revoked, event_fn *on_event)
{
    *review = (struct review){.path = path};
    if (log_open(&review->log, path)) {
        review->revoked = revoked_has(revoked, review->log.signer, &review->finding);
        if (!review->revoked)
            review->signer =
                signers_find(signers, review->log.signer, time(NULL), &review->finding);
        /* An unknown signer's log is read too: "altered" outranks "untrusted". */
        summarise(&review->summary, &review->log, review->signer ? on_event : NULL);
    }
    found_also(&review->finding, &review->log.finding);
    check_requirements(review);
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
    summary_free(&review->summary);
    log_close(&review->log);
}
