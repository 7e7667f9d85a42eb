#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/options.h"
#include "launcher/run/front.h"
#include "launcher/state/leftovers.h"

static const char usage[] =
    "Usage: enclos run [OPTIONS] -- COMMAND [ARG...]\n"
    "\n"
    "Runs COMMAND under Landlock and writes a signed log. It can execute what is in /usr, read\n"
    "/etc, /proc and /sys, and write the workspace, a private HOME and TMPDIR. It reaches no host.\n"
    "\n" POLICY_OPTIONS_USAGE "  --log FILE          also put the finished log here\n"
    "  --quiet             no progress or summary\n"
    "\n"
    "Exits with COMMAND's status; 125 if Enclos fails, 126 if COMMAND is not permitted, 127 if it\n"
    "is not found.\n"
    "\n"
    "Examples:\n"
    "  enclos run --profile claude -- claude\n"
    "  enclos run --build --log ../run.enclog -- make test\n"
    "  enclos run --net example.org --read ~/notes -- sh\n"
    "  enclos run --without workspace --read . -- grep -r TODO   # a read-only workspace\n";

/* First of all, since what killed runs left may take the space that this one needs. */
static void take_lease(void)
{
    static struct places places;

    places_find(&places);
    leftovers_sweep(&places, remove_quietly, NULL);
    lease_begin(&places);
}

int command_run(int argc, char **argv)
{
    struct run_options options = {0};
    struct plan plan;

    parse_options(&options, argc, argv, FLAGS_FIRST, usage);
    if (optind == argc)
        die("name a command to run, as in 'enclos run --profile claude -- claude'");
    options.command = argv + optind;
    options.policy.command = argv[optind];
    take_lease();
    plan_run(&plan, &options);
    return front_run(&plan);
}
