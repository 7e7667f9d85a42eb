/* Security keys (PROTOCOL.u2f), which sign a message together with their own state. */
#pragma once

#include "common/buf.h"

struct token_signature {
    struct span application; /* from the public key */
    struct span trailer;     /* what follows the signature's value */
    bool webauthn;
};

/* Appends what the key signed for the message. As in ssh-keygen -Y verify, no touch is demanded. */
MUST_CHECK bool add_token_message(struct buf *out, struct token_signature signature,
                                  struct span message);
