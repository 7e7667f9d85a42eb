#include "launcher/commands/commands.h"

#include <string.h>

#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/flags.h"

const struct command *command_named(const struct command *commands, const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command;
    return NULL;
}

int next_option(int argc, char **argv, const struct option *flags, const char *usage)
{
    AUTO_FREE char *command = xformat("enclos %s", argv[0]);
    int flag = next_flag(argc, argv, FLAGS_ANYWHERE, flags, command);

    if (flag == 'h')
        print_and_exit(usage);
    return flag;
}

void expect_no_options(int argc, char **argv, const char *usage)
{
    static const struct option flags[] = {HELP_FLAG, {0}};

    next_option(argc, argv, flags, usage);
}

void expect_no_operands(int argc, char **argv)
{
    if (optind < argc)
        die("'enclos %s' takes no arguments; see 'enclos %s --help'", argv[0], argv[0]);
}
