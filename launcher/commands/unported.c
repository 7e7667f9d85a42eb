/* Built in place of the monitor and its commands, for a processor that it has no port to. */
#include "common/diag.h"
#include "launcher/commands/commands.h"

static noreturn void refuse(int argc, char **argv)
{
    (void)argc;
    die("'enclos %s' needs x86-64: no run can be confined or logged on this processor. Use an "
        "x86-64 machine; auditverify can check its logs here",
        argv[0]);
}

int command_run(int argc, char **argv)
{
    refuse(argc, argv);
}

int command_doctor(int argc, char **argv)
{
    refuse(argc, argv);
}

int command_why(int argc, char **argv)
{
    refuse(argc, argv);
}
