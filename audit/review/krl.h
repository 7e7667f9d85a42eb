/* OpenSSH's key revocation lists (PROTOCOL.krl), as `ssh-keygen -k` writes them. */
#pragma once

#include "common/span.h"

#define KRL_MAGIC "SSHKRL\n"

enum krl_answer {
    KRL_NOT_LISTED,
    KRL_REVOKED,
    KRL_NOT_UNDERSTOOD, /* for any key, so that one call tells */
};

/* For a key or a certificate, in wire form. It says nothing of a certificate's authority. */
enum krl_answer krl_look_up(struct span list, struct span key);
