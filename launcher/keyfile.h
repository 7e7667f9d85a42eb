/* An unencrypted Ed25519 key in OpenSSH's private key format, so that ssh-keygen can read it. */
#pragma once

#include <sodium.h>

#include "common/buf.h"

#define MAX_KEYFILE_SIZE (4 * KIB)

/* A buffer for key material. It is large enough never to move, and is wiped at the scope's end. */
#define AUTO_SECRET __attribute__((cleanup(secret_buf_free)))
struct buf secret_buf(void);
void secret_buf_free(struct buf *buf);

void keyfile_format(struct buf *out, const uint8_t secret_key[crypto_sign_SECRETKEYBYTES],
                    const char *comment);
MUST_CHECK bool keyfile_parse(struct span text, uint8_t secret_key[crypto_sign_SECRETKEYBYTES],
                              struct buf *comment);
