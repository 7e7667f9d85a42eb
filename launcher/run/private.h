/* The run's own HOME and TMPDIR. A failure here ends the program. */
#pragma once

#include "launcher/git/settings.h"
#include "launcher/state/places.h"

/* The home that this workspace's runs share, with the user's git settings brought up to date. */
char *prepare_private_home(const struct places *places, const char *workspace,
                           const struct git_settings *git);

/* A new directory, which goes with the run's lease. */
char *create_temporary(void);
