/*
 * Brings the user's set-up of an agent into its state directory, as the policy keys `settings` and
 * `override` describe it. A JSON or TOML file that they name is merged into the one that is there,
 * which also holds what the agent has noted in earlier runs. The rest is copied.
 */
#pragma once

#include "launcher/agent/servers.h"
#include "launcher/held/gateways.h"

/* `home` is the private one, or NULL. What cannot be done gets a warning. */
void settings_carry(server_list *servers, gateway_list *gateways, struct setup *setup,
                    const char *home);
