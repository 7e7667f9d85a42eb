/* The path from a log to its verdict. */
#pragma once

#include "audit/summary.h"
#include "verifier/revoked.h"
#include "verifier/signers.h"

struct review {
    const char *path;
    struct finding finding;
    struct log_reader log;
    const struct signer *signer; /* NULL unless trusted */
    bool revoked;
    struct summary summary;
};

/* on_event, unless NULL, sees each record as soon as a trusted signature is known to cover it. */
void review_log(struct review *review, const char *path, const struct signers *signers,
                const struct revoked *revoked, event_fn *on_event);

/* Whether a report may state the header and the summary as fact. */
bool review_is_authentic(const struct review *review);

/* Whether a report may offer the line that would trust the signer. */
bool review_offers_trust(const struct review *review);

void review_free(struct review *review);
