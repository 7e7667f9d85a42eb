/* OpenSSH's wire strings, and the ways to write a public key. */
#pragma once

#include <sodium.h>

#include "audit/digest.h"
#include "common/buf.h"

#define SSH_ED25519 "ssh-ed25519"

void ssh_add_string(struct buf *out, struct span bytes);
MUST_CHECK bool ssh_take_string(struct span *in, struct span *out);
MUST_CHECK bool ssh_take_u64(struct span *in, uint64_t *out);

/* A "key" below is a public key in wire form, as base64 encodes it in a .pub file. */
/* A certificate has that of its key. */
struct digest ssh_fingerprint(struct span key);
void ssh_add_key_of(struct buf *out, const uint8_t secret_key[crypto_sign_SECRETKEYBYTES]);
/* The name that starts a key; empty if there is none. */
struct span ssh_key_type(struct span key);
/* "SHA256:...", as ssh-keygen -l prints it. */
void ssh_add_fingerprint(struct buf *out, struct span key);
/* A line for an allowed_signers file, without the newline. An unfit principal is replaced. */
void ssh_add_signer_line(struct buf *out, struct span principal, struct span key);
/* Whether the name can stand in an allowed_signers file, or a shell, and mean only itself. */
bool ssh_principal_is_plain(struct span principal);
