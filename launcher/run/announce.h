/* A run's entries in this machine's list, and in the witness's ledger. */
#pragma once

#include "launcher/ledger/runs.h"
#include "launcher/ledger/witness.h"

struct plan;

struct announcement {
    char *directory;              /* NULL outside git */
    struct witness witness;       /* without an address if there is none */
    struct ledger_entry previous; /* without an id if there is none */
    struct buf runs;              /* that it points into */
};

/* The last step of a plan. Ends the program if a witness does not take the entry. */
void announce_begin(struct plan *plan);
void announce_describe(const struct announcement *announcement, Enclog__Header *header,
                       struct arena *memory);
/* Without `has_run`, it says that the launch failed before there was a log. */
void announce_end(struct plan *plan, bool has_run);
