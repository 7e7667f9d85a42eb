/* The certificate authority that is made for one run. Its key never reaches a disk. */
#pragma once

#include <openssl/types.h>

#include "common/buf.h"
#include "common/host.h"

struct authority {
    X509 *certificate;
    EVP_PKEY *key;
};

/* Appends a new one's certificate and key. Ends the program on failure, as the next two do. */
void authority_make(struct buf *pem);
struct authority authority_load(struct span pem);
EVP_PKEY *new_server_key(void);

/* A certificate with which this key can stand in for the host; or NULL. */
X509 *authority_issue(const struct authority *authority, EVP_PKEY *key, const struct host *host);
