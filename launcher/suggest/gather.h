/* From a denial to the policy entry that would have allowed it, safe or not. */
#pragma once

#include "launcher/suggest/suggestion.h"

/* Other records are passed over. */
void gather_denial(struct suggestion *suggestion, const Enclog__Header *header,
                   const struct event *event);
