#include "launcher/commands/commands.h"

#include <string.h>

#include "common/diag.h"

const struct command *command_named(const struct command *commands, const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command;
    return NULL;
}

void expect_no_options(int argc, char **argv, const struct syntax *syntax)
{
    next_flag(argc, argv, syntax);
}

void expect_no_operands(int argc, char **argv)
{
    if (optind < argc)
        die("'enclos %s' takes no arguments; see 'enclos %s --help'", argv[0], argv[0]);
}
