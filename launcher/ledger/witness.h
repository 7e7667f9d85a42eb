/*
 * Pushing a ledger's entries, each as a commit. That happens in a bare repository of Enclos's own,
 * so that git acts on nothing that a run has written.
 */
#pragma once

#include "audit/ledger_entry.h"
#include "launcher/setup.h"

#define WITNESS_SECONDS 60 /* for each call of git, prompts included */

struct witness {
    /* Set by the caller. */
    const struct setup *setup;
    const char *directory; /* as ledger_directory() has it */
    const char *address, *email;
    bool is_sha256;

    uint8_t key[crypto_sign_PUBLICKEYBYTES];
    struct git_id tip; /* the entry that was last pushed */
};

/* Both return NULL, or why they failed, to be freed. */

/* Keeps an entry for the next push. */
MUST_CHECK char *witness_queue(const struct witness *witness, const struct ledger_entry *entry);
/* Pushes all that is kept, and then this entry unless it is NULL. */
MUST_CHECK char *witness_push(struct witness *witness, const struct ledger_entry *entry);
