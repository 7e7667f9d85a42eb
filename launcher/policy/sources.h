/* Where a policy comes from. A failure here ends the program. */
#pragma once

#include "launcher/policy/policy.h"
#include "launcher/state/places.h"

#define USER_POLICY "policy.yml"
#define WORKSPACE_POLICY ".enclos/policy.yml"

/* What the command line says. */
struct policy_options {
    VEC(const char *) files;
    struct policy flags;
    const char *command; /* the program to run as it was typed, or NULL */
};

struct sources {
    const struct places *places;
    const char *workspace;
};

/* The profiles, the user's file, the workspace's, the named files, the flags, and the system. */
void policy_gather(struct policy *policy, struct sources sources,
                   const struct policy_options *options);

/*
 * Reads the profile that an entry of `profiles` names: the user's, unless that is where the entry
 * stands, or else the built-in one. Returns the file's name for messages, to be freed.
 */
char *read_profile(const struct places *places, const struct setting *entry, struct buf *text);

/* The signing key that the user's file or the flags name, or NULL. This needs no workspace. */
const struct setting *policy_gather_key(struct policy *policy, const struct places *places,
                                        const struct policy *flags);

/* Adds only the profiles that `naming` lists. */
void policy_gather_profiles(struct policy *policy, struct sources sources,
                            const struct policy *naming);
