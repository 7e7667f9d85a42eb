/* The types of SSH keys, and their signatures: RFC 8709, 5656 and 8332, and PROTOCOL.u2f. */
#pragma once

#include "common/buf.h"

#define MIN_RSA_BITS 2048
#define MAX_RSA_BITS 16384

/* Keys and signatures are in wire form. A certificate stands for its key. */

enum sshkey_state {
    SSHKEY_USABLE,
    SSHKEY_MALFORMED,
    SSHKEY_UNKNOWN_TYPE,
    SSHKEY_UNCERTIFIED,
    SSHKEY_UNFIT_SIZE,
};

enum sshkey_state sshkey_examine(struct span key);
/* What is wrong with the key, such as "a damaged key", to be freed; or NULL if it is usable. */
char *sshkey_flaw(struct span key);

/* Appends the key that two words of a .pub file spell. It need not be usable. */
MUST_CHECK bool sshkey_from_words(struct buf *out, struct span type, struct span base64);

/* Accepts a signature only in its normal form, so that nobody can derive a second one from it. */
MUST_CHECK bool sshkey_verify(struct span key, struct span signature, struct span message);
/* Appends that form: ECDSA with the lower s, RSA as long as the modulus, no padded numbers. */
MUST_CHECK bool sshkey_normalise(struct buf *out, struct span key, struct span signature);
