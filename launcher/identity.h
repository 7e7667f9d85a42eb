/* The user's long-term signing key. A failure here ends the program. */
#pragma once

#include "common/buf.h"

#define SIGNERS_FILE "allowed_signers"

struct identity {
    uint8_t *secret_key; /* in guarded memory */
    struct buf principal;
};

/*
 * Makes the process non-dumpable and loads the key, which is generated on first use. It is then
 * named after the e-mail address, which may be NULL, and added to the user's own signers.
 */
void identity_load(struct identity *identity, const char *config, const char *email);
void identity_add_signer_line(struct buf *out, const struct identity *identity);
/* A certify_fn; the context is the identity. */
int identity_certify(void *context, struct span header, struct buf *out);
void identity_wipe(struct identity *identity);
