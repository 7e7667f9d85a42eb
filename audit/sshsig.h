/* OpenSSH's signatures of files (PROTOCOL.sshsig), which certify a log's header. */
#pragma once

#include "audit/ssh.h"

/* Appends a signature by an Ed25519 key. */
void sshsig_sign(struct buf *out, const uint8_t secret_key[crypto_sign_SECRETKEYBYTES],
                 const char *namespace, struct span message);

/* Appends the signature in a file from ssh-keygen, in normal form if it has one. Checks nothing. */
MUST_CHECK bool sshsig_import(struct buf *out, struct span armoured);

enum sshsig_result {
    SSHSIG_GOOD,
    SSHSIG_BAD,
    SSHSIG_UNSUPPORTED_KEY /* sshkey_flaw() says why */
};

/* Unless the result is SSHSIG_BAD, *key points at the signer's key inside the signature. */
MUST_CHECK enum sshsig_result sshsig_verify(struct span signature, const char *namespace,
                                            struct span message, struct span *key);
