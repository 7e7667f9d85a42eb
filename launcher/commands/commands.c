#include "launcher/commands/commands.h"

#include <string.h>

#include "common/diag.h"
#include "common/flags.h"

const struct command *command_named(const struct command *commands, const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command;
    return NULL;
}

void expect_no_arguments(int argc, char **argv, const char *command, const char *usage)
{
    static const struct option flags[] = {{"help", no_argument, NULL, 'h'}, {0}};

    if (next_flag(argc, argv, FLAGS_ANYWHERE, flags, command) != -1)
        print_and_exit(usage);
    if (optind < argc)
        die("'%s' takes no arguments; see '%s --help'", command, command);
}
