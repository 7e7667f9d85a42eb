#include <stddef.h>

#include "common/diag.h"
#include "common/flags.h"
#include "launcher/commands/commands.h"
#include "launcher/policy/environment.h"
#include "launcher/run/front.h"

static const char usage[] =
    "Usage: enclos run [OPTIONS] -- COMMAND [ARG...]\n"
    "\n"
    "Runs COMMAND under Landlock and writes a signed log. It can execute what is in /usr, read\n"
    "/etc, /proc and /sys, and write the workspace, a private HOME and TMPDIR. It has no network.\n"
    "\n"
    "  --pin DIR           also read and execute DIR, never write it; it is hashed\n"
    "  --read PATH         also read PATH\n"
    "  --write PATH        also read and write PATH\n"
    "  --build             let files in writable places run; each is hashed as it starts\n"
    "  --debug             let debuggers and sanitizers trace the run's processes\n"
    "  --env NAME[=VALUE]  pass or set a variable\n"
    "  --log FILE          also put the finished log here\n"
    "  --quiet             no progress or summary\n"
    "\n"
    "Exits with COMMAND's status; 125 if Enclos fails, 126 if COMMAND is not permitted, 127 if it\n"
    "is not found.\n";

static const struct option flags[] = {
    {"pin", required_argument, NULL, ENCLOG__ACCESS__PIN},
    {"read", required_argument, NULL, ENCLOG__ACCESS__READ},
    {"write", required_argument, NULL, ENCLOG__ACCESS__WRITE},
    {"build", no_argument, NULL, 'b'},
    {"debug", no_argument, NULL, 'd'},
    {"env", required_argument, NULL, 'e'},
    {"log", required_argument, NULL, 'l'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static void apply_flag(struct run_options *options, int flag)
{
    switch (flag) {
    case 'b':
        options->policy.build = true;
        return;
    case 'd':
        options->policy.debug = true;
        return;
    case 'e':
        check_variable(optarg);
        VEC_PUSH(&options->policy.variables, optarg);
        return;
    case 'l':
        VEC_PUSH(&options->log_copies, optarg);
        return;
    case 'q':
        options->quiet = true;
        return;
    case 'h':
        print_and_exit(usage);
    default:
        policy_grant(&options->policy, (Enclog__Access)flag, optarg, ORIGIN_FLAG);
    }
}

int command_run(int argc, char **argv)
{
    struct run_options options = {0};
    struct plan plan;

    policy_add_defaults(&options.policy);
    for (int flag; (flag = next_flag(argc, argv, FLAGS_FIRST, flags, "enclos run")) != -1;)
        apply_flag(&options, flag);
    if (optind == argc)
        die("name a command to run: enclos run [OPTIONS] -- COMMAND [ARG...]");
    options.command = argv + optind;
    plan_run(&plan, &options);
    return front_run(&plan);
}
