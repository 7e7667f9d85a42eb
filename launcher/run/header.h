#pragma once

#include "launcher/keys/signing.h"
#include "launcher/run/guarantees.h"
#include "launcher/run/plan.h"
#include "launcher/signer/client.h"

/*
 * Creates the log, with its header and certificate. The long-term key is loaded for this and wiped
 * again; the user's own signs through `signing`, which must be prepared. Ends the program on
 * failure. Returns the header, without what concerns the signature.
 */
const Enclog__Header *begin_log(const struct plan *plan, struct guarantee_list held,
                                struct signing *signing, struct signer_client *signer);
