/*
 * What agents keep between runs. Each workspace has its own, so that a run cannot read another
 * project's conversations or leave it instructions. Only logins are carried from one to the next.
 */
#pragma once

#include "audit/digest.h"
#include "launcher/setup.h"

struct login {
    const char *name; /* VARIABLE/FILE */
    bool was_there;
    struct digest given; /* what both copies held when they were last made equal */
};

typedef VEC(struct login) login_list;

/* Makes and grants the directories, sets their variables, and fills them. Or ends the program. */
void state_begin(login_list *logins, struct setup *setup, strings *environment);

/* Keeps for other workspaces what the run did to the logins. */
void state_end(login_list *logins, const struct setup *setup);
