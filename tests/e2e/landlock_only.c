/* Takes the arguments of `enclos run`, and starts the command under its ruleset with no monitor. */
#include <sodium.h>
#include <unistd.h>

#include "common/diag.h"
#include "launcher/commands/options.h"

int main(int argc, char **argv)
{
    static struct run_options options;
    static struct setup setup;
    struct landlock kernel;

    if (sodium_init() < 0 || landlock_probe(&kernel))
        die("cannot start");
    parse_options(&options, argc, argv, &run_syntax);
    setup_for_questions(&setup, &options.policy);
    if (landlock_enter(rules_compile(&setup.rules, &kernel)))
        die("cannot enter Landlock");
    execv(argv[optind], argv + optind);
    die("cannot run %s: %m", argv[optind]);
}
