/* Built in place of the monitor and its commands, for a processor that it has no port to. */
#include <string.h>

#include "common/diag.h"
#include "launcher/commands/commands.h"

static noreturn void help_or_refuse(int argc, char **argv, const struct syntax *syntax)
{
    if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0))
        print_and_exit(syntax->help);
    die("'enclos %s' needs x86-64 or aarch64: no run can be confined or logged on this processor. "
        "Use such a machine; auditverify can check its logs here",
        argv[0]);
}

#define UNPORTED(name) \
    int command_##name(int argc, char **argv) \
    { \
        help_or_refuse(argc, argv, &name##_syntax); \
    }

UNPORTED(allow)
UNPORTED(doctor)
UNPORTED(refusals)
UNPORTED(run)
UNPORTED(status)
UNPORTED(why)
