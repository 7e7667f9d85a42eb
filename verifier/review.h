/* The path from a log to its verdict. */
#pragma once

#include "audit/summary.h"
#include "verifier/signers.h"

struct review {
    const char *path;
    struct finding finding;
    struct log_reader log;
    const struct signer *signer; /* NULL unless trusted */
    struct summary summary;
};

/* on_event, unless NULL, sees each record as soon as a trusted signature is known to cover it. */
void review_log(struct review *review, const char *path, const struct signers *signers,
                event_fn *on_event);

/* Whether a report may state the header and the summary as fact. */
bool review_is_authentic(const struct review *review);

void review_free(struct review *review);
