/* Where a policy comes from. A failure here ends the program. */
#pragma once

#include "launcher/places.h"
#include "launcher/policy/policy.h"

#define USER_POLICY "policy.yml"
#define WORKSPACE_POLICY ".enclos/policy.yml"

/* What the command line says. */
struct policy_options {
    VEC(const char *) files;
    struct policy flags;
};

struct sources {
    const struct places *places;
    const char *workspace;
};

/* The user's file, the workspace's, the named files, the flags, and the system's directories. */
void policy_gather(struct policy *policy, struct sources sources,
                   const struct policy_options *options);

/* The key that those would name, or NULL. This needs no workspace. */
const struct setting *policy_gather_key(struct policy *policy, const struct places *places,
                                        const struct policy *flags);

/* Reads the workspace's file as it now stands, and approves what it read. It may be missing. */
void policy_approve(struct policy *policy, struct sources sources);
