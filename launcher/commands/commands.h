/* The subcommands. argv[0] is the subcommand's name; the result is the exit status. */
#pragma once

#include <getopt.h>
#include <stddef.h>

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
};

/* Looks in a table that ends in an entry without a name. NULL if it is not there. */
const struct command *command_named(const struct command *commands, const char *name);

int command_run(int argc, char **argv);
int command_pin(int argc, char **argv);
int command_key(int argc, char **argv);
int command_policy(int argc, char **argv);
int command_trust(int argc, char **argv);
int command_why(int argc, char **argv);
int command_profiles(int argc, char **argv);
int command_suggest(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_logs(int argc, char **argv);
int command_prune(int argc, char **argv);
int command_attach(int argc, char **argv);
int command_redact(int argc, char **argv);

/* clang-format off */
#define HELP_FLAG {"help", no_argument, NULL, 'h'}
/* clang-format on */

/*
 * The next of the flags, which have to include HELP_FLAG, or -1 with optind at the first operand.
 * A bad option ends the program, and so does --help, which prints the usage.
 */
int next_option(int argc, char **argv, const struct option *flags, const char *usage);
/* The same for a subcommand that has only --help. */
void expect_no_options(int argc, char **argv, const char *usage);
/* Ends the program if anything is left after the options. */
void expect_no_operands(int argc, char **argv);
