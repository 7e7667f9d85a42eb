/* Whom the proxy trusts, and how the run's clients come to trust the proxy. */
#pragma once

#include "launcher/held/held.h"

/*
 * Makes the run's authority, and reads the roots. Writes bundles that include that authority into
 * the directory, and points the run's variables to them. Ends the program on failure.
 */
void roots_prepare(struct held *held, const char *directory, strings *environment);
