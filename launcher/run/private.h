/* The run's own HOME and TMPDIR. A failure here ends the program. */
#pragma once

#include "launcher/git/settings.h"
#include "launcher/policy/rules.h"

/* The home that this workspace's runs share, with the user's git settings brought up to date. */
char *prepare_private_home(const struct places *places, const char *workspace,
                           const struct git_settings *git);

/* Takes a slot in each shared directory, and drops those in which there can be none. */
void claim_shared_directories(struct rules *rules);

/* A new directory, which goes with the run's lease. */
char *create_temporary(void);
