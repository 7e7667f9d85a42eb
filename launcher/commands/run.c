#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/options.h"
#include "launcher/run/front.h"

int command_run(int argc, char **argv)
{
    struct run_options options = {0};
    struct plan plan;

    parse_options(&options, argc, argv, &run_syntax);
    if (optind == argc)
        die("name a command to run, as in 'enclos run --profile claude -- claude'");
    options.command = argv + optind;
    options.policy.command = argv[optind];
    plan_run(&plan, &options);
    return front_run(&plan);
}
