/* Which runs belong to a request, and are not attached. A failure of git ends the program. */
#pragma once

#include "audit/range/range.h"
#include "audit/review/ledgers.h"
#include "audit/review/review.h"

struct omitted_run {
    struct span id;
    uint64_t started;
    bool is_excused;
};

/* What is kept of an authentic log. */
struct attached_run {
    struct span id;
    size_t run; /* as in the range */
    enum witnessing witnessing;
    bool is_excused;
    struct ledger_entry begin, previous; /* the second has no id if there is none */
    struct git_id end;                   /* the commit, if a ledger tells */
    struct span ledger_key;
};

struct omissions {
    struct ledgers ledgers;
    bool trusts_headers; /* for authors, who need not have fetched their own ledger */
    const struct requirements *requirements;
    VEC(struct attached_run) attached;
    VEC(struct omitted_run) omitted; /* oldest first */
    struct arena memory;
};

/* What the sides of a request are called. Either name may be any revision. */
struct range_names {
    const char *base, *head;
    struct git_id base_tip;
};

void omissions_open(struct omissions *omissions, const struct requirements *requirements,
                    struct repository *repository);
/*
 * Returns whether the log is that of a killed run which the requirements call for. Its missing seal
 * then fails nothing, since no better log will ever exist.
 */
bool omissions_add_log(struct omissions *omissions, const struct review *review, size_t run);
void omissions_judge(struct omissions *omissions, const struct range *range,
                     const struct range_names *names, failures *failed);
