/* The files that say whom a project trusts, and what it asks of a run. */
#pragma once

#include "common/macros.h"

#define TRUSTED_SIGNERS ".enclos/allowed_signers"
#define TRUSTED_REVOCATIONS ".enclos/revoked_keys"
#define TRUSTED_REQUIREMENTS ".enclos/require.yml"

#define MAX_TRUST_FILE_SIZE (16 * MIB) /* of a list of signers or of revoked keys, anywhere */
