/* What `init` puts in the files that a review goes by. A failure here ends the program. */
#pragma once

#include "launcher/init/file_edit.h"
#include "launcher/state/places.h"

/* It generates the user's key if there is none. Returns whether the project lacks that. */
bool propose_signer(struct init_plan *plan, const struct places *places);
void propose_requirements(struct init_plan *plan, const char *test_command);
