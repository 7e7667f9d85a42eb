/* The certificate authorities that the user's variables and settings name. */
#pragma once

#include "launcher/carry/carry.h"

#define MAX_BUNDLE_SIZE (4 * MIB)
#define MAX_BUNDLES 2000 /* in a directory */

struct certificate_variable {
    const char *name; /* NULL ends the list */
    enum {
        USUAL_BUNDLE, /* A run whose requests are read gets it, even if the user has not set it. */
        RARE_BUNDLE, /* Its tool reads one of those too, and this one outranks a project's settings.
                      */
        CERTIFICATE_DIRECTORY,
    } kind;
};

extern const struct certificate_variable certificate_variables[];

/* Appends the certificates of a PEM file and nothing else of it, such as a private key. */
void pem_add_certificates(struct buf *out, struct span pem);

/*
 * Sets those variables for the run. Where it cannot read what one names, it gets a copy of the
 * certificates in `temporary`, which may be NULL.
 */
void carry_certificates(const struct toolchains *carried, const struct policy *policy,
                        const struct rules *rules, const char *temporary, strings *environment);
