/* The runs that ledgers announce. A failure of git ends the program. */
#pragma once

#include "audit/ledger_entry.h"
#include "audit/range/repository.h"
#include "audit/reader.h"
#include "common/table.h"

#define MAX_LEDGERS 1000

struct ledger {
    uint8_t key[crypto_sign_PUBLICKEYBYTES];
    bool is_local; /* the author's own list of runs, which has no key and no signatures */
};

struct ledger_line {
    struct ledger_entry entry;
    struct span commit, text;
    size_t ledger;
    size_t next; /* about the same id, counted from 1; or 0 */
};

/* Signatures are checked only when a line matters: a ledger has years of runs. */
struct ledgers {
    VEC(struct ledger) list;
    VEC(struct ledger_line) lines;
    struct table first; /* by id, counted from 1 */
    struct arena memory;
};

/* Adds those that a fetch has put under refs/remotes/. */
void ledgers_read(struct ledgers *ledgers, struct repository *repository);
void ledgers_add_local(struct ledgers *ledgers, struct span lines);

bool line_is_signed(const struct ledgers *ledgers, const struct ledger_line *line);
/* A signed line of this kind about the run. With `beside`, it must be in the same ledger as that.
 */
const struct ledger_line *ledgers_find(const struct ledgers *ledgers, struct span id,
                                       enum entry_kind kind, const struct ledger_line *beside);

enum witnessing {
    WITNESSED,
    NOT_ANNOUNCED,
    LEDGER_MISSING,
    /* From here on, the ledger contradicts the log. */
    ENTRY_MISSING, /* the ledger was rewritten, or is not up to date */
    OTHER_LOG,     /* the ledger has the end of another log of this run */
};

/* For a log that was read to its end. */
enum witnessing ledgers_witness(const struct ledgers *ledgers, const struct log_reader *log);
/* Completes "the run is not witnessed: ". */
const char *witnessing_text(enum witnessing witnessing);
