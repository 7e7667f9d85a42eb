/* Finds the servers that a user points an agent to, in place of its maker's. Pure. */
#pragma once

#include "launcher/held/held.h"
#include "launcher/json.h"

struct gateway {
    struct endpoint host;
    bool is_encrypted;
};

typedef VEC(struct gateway) gateway_list;

/* Adds each URL that follows a name such as ANTHROPIC_BASE_URL, or a provider's base_url. */
void gateways_find(const char *text, gateway_list *found);
void gateways_find_in_settings(json_t *settings, gateway_list *found);
