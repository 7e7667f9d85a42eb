/* The last step to a log's verdict: adds trust and requirements to what the reader found. */
#pragma once

#include "audit/review/compliance.h"
#include "audit/review/revoked.h"
#include "audit/review/signers.h"

/* Whom the reviewer trusts, and what they ask of a run. */
struct terms {
    struct signers signers;
    struct revoked revoked;
    struct requirements requirements;
};

struct review;

struct event_callback {
    /* It may be NULL. */
    void (*on_event)(void *context, const struct review *review, const struct event *event);
    void *context;
};

struct review {
    const char *path;
    struct log_reader log;

    struct finding finding;
    const struct signer *signer; /* NULL unless trusted */
    struct span signer_name;
    bool revoked;
    bool is_accepted_unsealed; /* see omissions_add_log() */
    struct summary summary;    /* empty without a signer */
    failures failed;           /* empty unless the log is authentic */
};

/*
 * Takes a review that has only its path and a log on which log_open() was called. The callback gets
 * each record as soon as a trusted signature is known to cover it.
 */
void review_log(struct review *review, const struct terms *terms, struct event_callback callback);

/* Whether a report may state the header and the summary as fact. */
bool review_is_authentic(const struct review *review);

/* What the log adds to the verdict over all. */
enum verdict review_effect(const struct review *review);

/* Whether the finding says something that the failed requirements do not. */
bool review_has_problem(const struct review *review);

/* Whether a report may offer the line that would trust the signer. */
bool review_offers_trust(const struct review *review);

void review_free(struct review *review);
