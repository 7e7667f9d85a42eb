#pragma once

#include "common/buf.h"
#include "common/host.h"

/*
 * Appends an http or https URL without its user and password, and finds its host. Fails if there
 * is anything else in it that may be a secret or need quoting, such as a query or a variable.
 */
MUST_CHECK bool url_clean(struct span url, struct buf *out, struct endpoint *endpoint);
