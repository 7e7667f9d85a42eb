#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/doctor/prober.h"
#include "launcher/doctor/report.h"

static bool wants_json(int argc, char **argv)
{
    bool json = false;

    while (next_flag(argc, argv, &doctor_syntax) != -1) {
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
