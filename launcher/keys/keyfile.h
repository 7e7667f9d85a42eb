/* OpenSSH's key files. */
#pragma once

#include <sodium.h>

#include "common/buf.h"

#define MAX_KEYFILE_SIZE (4 * KIB)
#define MAX_USER_KEYFILE_SIZE (16 * KIB)

/* A buffer for key material. It is large enough never to move, and is wiped at the scope's end. */
#define AUTO_SECRET __attribute__((cleanup(secret_buf_free)))
struct buf secret_buf(void);
void secret_buf_free(struct buf *buf);

/* These two are for the generated key: Ed25519, unencrypted. */
void keyfile_format(struct buf *out, const uint8_t secret_key[crypto_sign_SECRETKEYBYTES],
                    const char *comment);
MUST_CHECK bool keyfile_parse(struct span text, uint8_t secret_key[crypto_sign_SECRETKEYBYTES],
                              struct buf *comment);

/* Each appends a public key of any type: that of a .pub file, or that inside a private key. */
MUST_CHECK bool keyfile_parse_public(struct span text, struct buf *key);
MUST_CHECK bool keyfile_extract_public(struct span text, struct buf *key);
