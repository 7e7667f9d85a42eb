/* The subcommands. argv[0] is the subcommand's name; the result is the exit status. */
#pragma once

#include "cli/enclos.h"

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
};

#define DECLARE_COMMAND(name) int command_##name(int argc, char **argv);
EACH_COMMAND(DECLARE_COMMAND)

/* Looks in a table that ends in an entry without a name. NULL if it is not there. */
const struct command *command_named(const struct command *commands, const char *name);

/* For a subcommand whose only option is --help. Leaves optind at the first operand. */
void expect_no_options(int argc, char **argv, const struct syntax *syntax);
/* Ends the program if anything is left after the options. */
void expect_no_operands(int argc, char **argv);
