/* Keeping a run from what is hidden. The first two return CONTINUE, or deny the call. */
#pragma once

#include "launcher/monitor/calls/request.h"

/* The object may be missing. */
MUST_CHECK outcome require_visible(const struct request *request, Enclog__Deny__Op op,
                                   const struct object *object);
/* For a rename or a link. */
MUST_CHECK outcome require_visible_pair(const struct request *request, Enclog__Deny__Op op,
                                        const struct object *from, const struct object *to);

bool is_hidden(const struct monitor *monitor, const struct object *object);
