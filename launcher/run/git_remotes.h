/* A run may add a remote, and have a new branch push there. The user should know before a push. */
#pragma once

#include "launcher/protect/survey.h"

void print_new_remotes(const struct survey *before);
