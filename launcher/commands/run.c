#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/options.h"
#include "launcher/commands/usage.h"
#include "launcher/run/front.h"
#include "launcher/state/leftovers.h"

/* First of all, since what killed runs left may take the space that this one needs. */
static void take_lease(void)
{
    static struct places places;

    places_find(&places);
    leftovers_sweep_at_launch(&places);
    lease_begin(&places);
}

int command_run(int argc, char **argv)
{
    struct run_options options = {0};
    struct plan plan;

    parse_options(&options, argc, argv, FLAGS_FIRST, run_usage);
    if (optind == argc)
        die("name a command to run, as in 'enclos run --profile claude -- claude'");
    options.command = argv + optind;
    options.policy.command = argv[optind];
    take_lease();
    plan_run(&plan, &options);
    return front_run(&plan);
}
