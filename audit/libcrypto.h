/*
 * RSA and ECDSA. Numbers are unsigned and big-endian, curves are libcrypto's NIDs, and a hash is
 * given by its name, such as "SHA256".
 */
#pragma once

#include "common/buf.h"

struct ecdsa_signature {
    struct span r, s;
};

/* PKCS #1 v1.5. */
MUST_CHECK bool rsa_verify(struct span modulus, struct span exponent, const char *hash,
                           struct span signature, struct span message);
MUST_CHECK bool ecdsa_verify(int curve, struct span point, const char *hash,
                             struct ecdsa_signature signature, struct span message);

/* Whoever has (r, s) can make its twin, (r, order - s). Appends the lower one, as two mpints. */
MUST_CHECK bool ecdsa_add_lower_twin(struct buf *out, int curve, struct ecdsa_signature signature);
