/* Keys that sign for nobody, whatever a signers file says. */
#pragma once

#include "audit/digest.h"
#include "audit/verdict.h"
#include "common/arena.h"

struct revocation {
    struct digest fingerprint;
    const char *file;
    size_t line;
    struct span krl; /* if the file is one; then this stands for all of it */
};

/* All zero is the empty list. */
struct revoked {
    VEC(struct revocation) keys;
    struct arena memory;
};

/*
 * Adds a file's keys. Returns NULL, or a problem to be freed. The list must not be used after one:
 * the line that was not understood may be the one that matters.
 */
MUST_CHECK char *revoked_parse(struct revoked *revoked, const char *name, struct span content);

/* If the key, or a certificate's authority, is revoked, the cause is noted in the finding. */
bool revoked_has(const struct revoked *revoked, struct span key, struct finding *finding);

void revoked_free(struct revoked *revoked);
