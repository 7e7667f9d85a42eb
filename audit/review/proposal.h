/* A merge request, as --range names it. A failure here ends the program. */
#pragma once

#include "audit/review/checks.h"
#include "audit/review/omissions.h"
#include "audit/review/sensitive.h"

struct flag {
    struct git_difference change;
    const struct sensitivity *sensitivity;
};

struct proposal {
    struct repository repository;
    struct range range;
    char *trust_name; /* of the commit that says whom to trust, as it was typed */
    struct git_id trust;
    struct range_names names;
    struct checks checks;
    struct omissions omissions;

    /* Set by proposal_judge(). */
    VEC(struct flag) flags;
    size_t exempt; /* files that are not covered, and need not be */
};

void proposal_open(struct proposal *proposal, const char *range, const char *trust_ref);

/* Reads a file of the trusted commit. Returns its name for messages, even if it is missing. */
char *proposal_read_trusted(struct proposal *proposal, const char *path, size_t limit,
                            struct buf *content);

/* These go in this order, with the middle two for each log. */
void proposal_begin(struct proposal *proposal, const struct requirements *requirements);
void proposal_add_event(struct proposal *proposal, const struct review *review,
                        const struct event *event);
void proposal_end_log(struct proposal *proposal, struct review *review);
void proposal_judge(struct proposal *proposal, const struct requirements *requirements,
                    failures *failed);
