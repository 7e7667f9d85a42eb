/* Text that looks like a credential. A guess by its form: it misses some, and mistakes others. */
#pragma once

#include "common/span.h"

#define ASSIGNED_CREDENTIAL "a password or token" /* known only by the name before it */
#define WEB_TOKEN "a JSON web token"
#define PRIVATE_KEY "a private key"

/* What the first such text looks like, as in "a GitHub token"; or NULL. NUL separates arguments. */
const char *find_credential(struct span text, struct span *value);
