/* OpenSSH's certificates (PROTOCOL.certkeys), all in wire form. */
#pragma once

#include "common/buf.h"

#define CERT_SUFFIX "-cert-v01@openssh.com"

struct sshcert {
    const char *key_type;
    struct span key_fields; /* all of the certified key but its type */
    uint64_t serial, valid_after, valid_before;
    bool is_for_user;
    struct span id, principals; /* the second is a row of strings */
    struct span authority, signed_part, signature;
};

/* Checks no signature. The result points into the bytes. */
MUST_CHECK bool sshcert_parse(struct span bytes, struct sshcert *cert);
/* Appends the key that a certificate is for. Anything else is appended as it is. */
void add_plain_key(struct buf *out, struct span key);
