/* OpenSSH's allowed_signers file: who is trusted to sign a run. */
#pragma once

#include <time.h>

#include "audit/digest.h"
#include "audit/verdict.h"
#include "common/arena.h"
#include "common/buf.h"

struct signer {
    size_t line;
    struct span principals;
    struct span key;                  /* empty if the line has none that can be read */
    const char *flaw;                 /* why the line trusts nobody, or NULL */
    time_t valid_after, valid_before; /* 0 if not given */
    bool other_namespace;
    bool is_authority; /* it trusts the certificates that its key has signed, not the key */
};

struct signers {
    const char *path;
    struct digest source; /* of the file */
    VEC(struct signer) lines;
    struct arena memory;
};

/* Fails if the bytes are not text. Lines that cannot be used are kept, with their flaw. */
MUST_CHECK bool signers_parse(struct signers *signers, struct span content);

/* The line that trusts the key at this time, or NULL with the cause noted in the finding. */
const struct signer *signers_find(const struct signers *signers, struct span key, time_t now,
                                  struct finding *finding);

/* What the line calls the key: its own names, or one that a certificate shares with it. */
struct span signer_name(const struct signer *signer, struct span key);

void signers_free(struct signers *signers);
