/*
 * Scripts that agents start from their state directory: hooks, skills, Claude Code's rm guard.
 * Starting one gives a run nothing that "sh FILE" does not, and has the same record. Landlock
 * cannot tell a script from a program, so it lets both start there. The monitor refuses the
 * programs, at the exec stop if a racing thread gets one that far.
 */
#pragma once

#include "launcher/policy/rules.h"

#define MAX_SCRIPT_PLACES 100

/* Takes over the descriptor of a file or directory. */
void rules_add_scripts(struct rules *rules, int fd);
/* The pre-push hook of `enclos init`, if it is there. A hook that cannot start stops a push. */
void rules_add_own_hook(struct rules *rules, const char *workspace);
/* Whether the file, whose canonical name is the path, is a "#!" script in such a place. */
bool may_start_script(const struct rules *rules, const char *path, int fd);
