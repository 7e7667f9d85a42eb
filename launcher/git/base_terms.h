/* What the base branch asks of a run, so that an author learns the verdict before a reviewer does.
 */
#pragma once

#include "audit/review/review.h"

/* Where requests go, the likeliest first. It ends in NULL. */
extern const char *const usual_bases[];

/* Takes the revision and the file. Enclos itself never reaches the network for it. */
#define UNFETCHED_ADVICE \
    "this partial clone lacks a file of the base's; fetch it with 'git show %s:%s'"

struct base_terms {
    const char *revision; /* NULL if none of those given is there */
    struct terms terms;
    bool has_signers;
    const char *unfetched; /* a file that this partial clone lacks, or NULL */
    char *problem;         /* what would make the review give up, or NULL */
    struct signer author;
};

/* From the first revision that the repository has. The array ends in NULL, and must last. */
void base_terms_read(struct base_terms *base, const char *work_tree, const char *const revisions[]);

/*
 * Reviews an opened log as if its signer were trusted, so that the author sees all that fails at
 * once. Returns what the base says of the signer.
 */
struct finding base_terms_review(struct base_terms *base, struct review *review,
                                 struct event_callback callback);
