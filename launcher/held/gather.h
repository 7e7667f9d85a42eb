/* From the policy and the user's variables to what the proxy holds. Failures end the program. */
#pragma once

#include "launcher/held/gateways.h"
#include "launcher/policy/rules.h"
#include "launcher/policy/secrets.h"

struct gathering {
    struct held *held;
    const struct policy *policy;
    const struct rules *rules;
    gateway_list *gateways; /* that the user's settings name; more are added */
    strings *environment;   /* gets the stand-ins */
    struct secrets *secrets;
    char **command;
};

/* For an entry of `tokens`. It has no generation yet. */
struct credential login_of(const struct setting *entry, const struct places *places);

/* Takes logins that are already in `held`, and an environment with all that the policy passes. */
void held_gather(const struct gathering *self);
