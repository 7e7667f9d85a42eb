/* Known flaws of Enclos and of kernels, and the logs that they put in doubt. */
#pragma once

#include "audit/summary/words.h"
#include "common/document.h"
#include "common/release.h"

struct advisory {
    const char *id, *summary;
    const struct node *affects; /* a list of guarantees' names */
    struct release introduced, fixed;
    bool is_fixed;
    uint64_t erratum, below_abi; /* or 0 */
};

/* The next of advisories.yml that applies to a log, or NULL. Start with NULL. */
const struct advisory *next_advisory(const Enclog__Header *header, const struct advisory *last);

/* "ID (isolation, all_execs): summary" */
void add_advisory_text(struct buf *out, const struct advisory *advisory);
