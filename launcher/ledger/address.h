/* Where the witness is. The push has the user's credentials, so no run may have chosen that. */
#pragma once

#include "launcher/setup.h"

/* For a remote's name or a URL. Ends the program if it will not do. Free it. */
char *witness_address(const struct setup *setup, const struct setting *witness);

/* Remembers that a run gave a remote this URL. Returns 0 or negative errno. */
MUST_CHECK int note_address_of_run(const struct places *places, const char *config,
                                   struct span url);
