/*
 * This machine's list of a repository's runs. Each line is a ledger's entry. A beginning has two
 * more words: whether it was witnessed, and the branch's name.
 */
#pragma once

#include "audit/ledger_entry.h"
#include "launcher/state/places.h"

#define MAX_RUNS_SIZE (32 * MIB) /* that is read, from the end: some 100,000 runs */

struct local_run {
    struct ledger_entry entry;
    bool is_witnessed;
    struct span branch;
};

/* Where the repository's list and ledgers are kept. Free it. */
char *ledger_directory(const struct places *places, const char *repository);

/* These return 0 or negative errno. A list that is not there is empty. */
MUST_CHECK int runs_read(const char *directory, size_t most, struct buf *lines);
MUST_CHECK int runs_append(const char *directory, const struct local_run *run);

/* Passes over lines that a crash has cut short. */
MUST_CHECK bool runs_next(struct span *lines, struct local_run *run);
/* The last run that began on the branch and was not void. */
MUST_CHECK bool runs_find_last(struct span lines, struct branch_tag branch,
                               struct ledger_entry *begin);
