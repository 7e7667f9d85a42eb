/* Takes credentials out of the user's settings. They are known by their name or their form. */
#pragma once

#include "launcher/agent/servers.h"

#define LEFT_OUT "LEFT_OUT_BY_ENCLOS"

struct scrub {
    const char *file;      /* for messages */
    const char *reference; /* how the agent names a variable, with "%" for the name; or NULL */
    server_list *servers;  /* gets the MCP servers, and what else lost a credential */
};

/* An MCP server gets a reference in place of each credential, so that --secret can supply it. */
void scrub_settings(const struct scrub *scrub, json_t *root);
/* For instructions and scripts, of which only what is unmistakable is replaced. */
void scrub_text(struct span text, struct buf *out);
