#include "launcher/commands/commands.h"

#include <stddef.h>

#include "common/diag.h"
#include "common/flags.h"

void expect_no_arguments(int argc, char **argv, const char *command, const char *usage)
{
    static const struct option flags[] = {{"help", no_argument, NULL, 'h'}, {0}};

    if (next_flag(argc, argv, FLAGS_ANYWHERE, flags, command) != -1)
        print_and_exit(usage);
    if (optind < argc)
        die("'%s' takes no arguments; see '%s --help'", command, command);
}
