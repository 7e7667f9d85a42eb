#include "common/diag.h"
#include "launcher/commands/commands.h"

int command_profiles(int argc, char **argv)
{
    (void)argc;
    die("'enclos %s' is not built yet", argv[0]);
}
