/* A merge request, as --range names it. A failure here ends the program. */
#pragma once

#include "audit/review/review.h"
#include "audit/review/sensitive.h"

struct flag {
    struct git_difference change;
    const struct sensitivity *sensitivity;
};

struct proposal {
    struct repository repository;
    struct range range;
    char *trust_name; /* of the commit that says whom to trust, as it was typed */
    struct git_id base, trust;

    /* Set by proposal_judge(). */
    VEC(struct flag) flags;
    size_t exempt; /* files that are not covered, and need not be */
};

void proposal_open(struct proposal *proposal, const char *range, const char *trust_ref);

/* Reads a file of the trusted commit. Returns its name for messages, even if it is missing. */
char *proposal_read_trusted(struct proposal *proposal, const char *path, size_t limit,
                            struct buf *content);

/* Call it after all logs were added to the range. */
void proposal_judge(struct proposal *proposal, const struct requirements *requirements,
                    failures *failed);
