#include "common/diag.h"
#include "launcher/commands/commands.h"

int command_suggest(int argc, char **argv)
{
    (void)argc;
    die("'enclos %s' is not built yet", argv[0]);
}
