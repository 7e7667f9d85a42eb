/* The subcommands. argv[0] is the subcommand's name; the result is the exit status. */
#pragma once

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

/* For a subcommand that takes nothing but --help. */
void expect_no_arguments(int argc, char **argv, const char *command, const char *usage);
