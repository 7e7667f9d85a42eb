#include "audit/reader.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/logs.h"
#include "launcher/state/workspace.h"
#include "launcher/suggest/choose.h"
#include "launcher/suggest/gather.h"
#include "launcher/suggest/print.h"

static const char *named_log(int argc, char **argv)
{
    expect_no_options(argc, argv, &suggest_syntax);
    if (argc - optind > 1)
        die("'enclos suggest' takes one log; ask about each in turn");
    return argv[optind];
}

static void read_denials(struct suggestion *suggestion, struct log_reader *log, const char *path)
{
    if (log_open(log, path))
        for (const struct event *event; (event = log_next(log));)
            gather_denial(suggestion, log->header, event);
    if (!log->header || (log->finding.verdict && log->finding.verdict != VERDICT_INCOMPLETE))
        die("%s is %s: %s; name another of 'enclos logs', or run the command again", path,
            verdict_name(log->finding.verdict), log->finding.reason);
    suggestion->is_incomplete = !log->seal;
}

int command_suggest(int argc, char **argv)
{
    static struct places places;
    const char *named = named_log(argc, argv);
    struct suggestion suggestion = {0};
    struct log_reader log;

    places_find(&places);
    AUTO_FREE char *workspace = find_workspace(&places);
    AUTO_FREE char *path = named ? xstrdup(named) : latest_log(&places, workspace);

    if (!path)
        die("no runs yet in %s; start one with 'enclos run', or name a log", workspace);
    suggestion.home = places.home;
    read_denials(&suggestion, &log, path);
    choose_lines(&suggestion, (struct sources){&places, workspace}, log.header);
    print_suggestion(&suggestion, path);
    flush_stdout_or_die();
    suggestion_free(&suggestion);
    log_close(&log);
    return 0;
}
