/* The user's long-term signing key. A failure here ends the program. */
#pragma once

#include "launcher/keys/userkey.h"
#include "launcher/state/places.h"

#define SIGNERS_FILE "allowed_signers"
#define REVOKED_FILE "revoked_keys"

struct identity {
    uint8_t *secret_key; /* in guarded memory; NULL if it is ssh-keygen that signs */
    struct buf principal, public_key;
};

/*
 * Makes the process non-dumpable, and takes the user's key if that has a path. Otherwise it loads
 * Enclos's own, which on first use is generated and added to the user's signers. Either is named
 * after the e-mail address, which may be NULL.
 */
void identity_load(struct identity *identity, const struct user_key *key,
                   const struct places *places, const char *email);
void identity_add_signer_line(struct buf *out, const struct identity *identity);
/* Whether a file of signers has the key anywhere, even in a comment. */
bool identity_is_mentioned(const struct identity *identity, struct span signers);
/* Adds the key to the user's own signers, unless it is mentioned there. A failure only warns. */
void identity_trust(const struct identity *identity, const char *config);
/* A certify_fn for the generated key; the context is the identity. */
int identity_certify(void *context, struct span header, struct buf *out);
void identity_wipe(struct identity *identity);
