/* The options that make up a policy, which `run`, `policy` and `why` all take. */
#pragma once

#include "cli/enclos.h"
#include "launcher/run/plan.h"

/* Adds what one option says, or ends the program. A switch has no value. */
void add_flag(struct policy *policy, enum key key, const char *value);

/* Ends the program on a bad option. Leaves optind at the first operand. */
void parse_options(struct run_options *options, int argc, char **argv, const struct syntax *syntax);
