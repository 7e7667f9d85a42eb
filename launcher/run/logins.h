/*
 * Carries logins between the store and a workspace's state directories. Once the store has tokens
 * that `tokens` describes, a workspace gets stand-ins, and nothing that a run does replaces them.
 * Of any other login, the newer copy wins.
 */
#pragma once

#include "audit/digest.h"
#include "launcher/held/login_view.h"
#include "launcher/setup.h"

struct login {
    const char *name;      /* VARIABLE/FILE */
    token_entries entries; /* Those that the store has tokens for have a generation. */
    bool is_exposed;       /* the workspace's copy may have credentials that are not held */
    bool was_there;
    struct digest given; /* what both copies held when they were last made equal */
};

typedef VEC(struct login) login_list;

/* Adds to `held` what the proxy is to hold. */
void logins_begin(login_list *logins, const struct setup *setup, struct held *held);
/* Keeps for other workspaces a login that was made in the run. */
void logins_end(login_list *logins, const struct setup *setup, bool is_quiet);
