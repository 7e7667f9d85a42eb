/* Finds the servers that a user points an agent to, in place of its maker's. Pure. */
#pragma once

#include "launcher/held/held.h"
#include "launcher/json.h"

struct gateway {
    struct endpoint host;
    bool is_encrypted;
    char *name;    /* of the setting, or of the provider that has it */
    char *details; /* the provider's other settings, as text */
};

typedef VEC(struct gateway) gateway_list;

/* These three add each URL that follows a name such as ANTHROPIC_BASE_URL, or a provider's
 * base_url. */
void gateways_find_in_variable(const char *entry, gateway_list *found);
void gateways_find_in_command(char **command, gateway_list *found);
void gateways_find_in_settings(json_t *settings, gateway_list *found);

/* Whether the agent would send it this credential. */
bool gateway_takes(const struct gateway *gateway, const struct credential *credential);
