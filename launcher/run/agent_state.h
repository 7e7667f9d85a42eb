/*
 * What agents keep between runs. Each workspace has its own, so that a run cannot read another
 * project's conversations or leave it instructions. Only logins are shared; see logins.h.
 */
#pragma once

#include "launcher/setup.h"

/* Makes and grants the directories, sets their variables, and fills them. Or ends the program. */
void state_begin(struct setup *setup, strings *environment);
