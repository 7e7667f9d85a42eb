#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/doctor/prober.h"
#include "launcher/doctor/report.h"

static const char usage[] =
    "Usage: enclos doctor [--format text|json]\n"
    "\n"
    "Checks this host, then tries each way out of a run: unconfined, under Landlock alone, and in\n"
    "a real run. Prints what held, by which layer, and whether it was logged. It works on\n"
    "fixtures of its own, and leaves your key, logs, pins and policy alone.\n"
    "\n"
    "  --format text|json  a table (the default), or one JSON object\n"
    "\n"
    "Exits 0 if all that was tried held and was logged, 1 if not or if this host has a problem,\n"
    "and 125 if doctor itself fails.\n"
    "\n"
    "Examples:\n"
    "  enclos doctor\n"
    "  enclos doctor --format json >doctor.json\n";

static bool wants_json(int argc, char **argv)
{
    static const struct option flags[] = {{"format", required_argument, NULL, 'f'}, HELP_FLAG, {0}};
    bool json = false;

    while (next_option(argc, argv, flags, usage) != -1) {
        json = strcmp(optarg, "json") == 0;
        if (!json && strcmp(optarg, "text") != 0)
            die("--format: there is no format '%.80s'; choose text or json", optarg);
    }
    expect_no_operands(argc, argv);
    return json;
}

int command_doctor(int argc, char **argv)
{
    static struct examination examination;

    if (argc == 2)
        play_role(argv[1]);
    bool json = wants_json(argc, argv);

    examine(&examination);
    if (json)
        print_examination_json(&examination);
    else
        print_examination_text(&examination);
    flush_stdout_or_die();
    return !is_healthy(&examination);
}
