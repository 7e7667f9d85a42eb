#include "launcher/commands/logs.h"

#include <inttypes.h>

#include "audit/summary/summary.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/escape.h"
#include "launcher/commands/commands.h"
#include "launcher/state/workspace.h"

#define MAX_COMMAND_SHOWN ((size_t)60)
#define COLUMNS "%-20s  %-10s  %7s  "

static void print_run(const char *path, struct log_reader *log)
{
    AUTO_BUF struct buf line = {0}, ending = {0}, command = {0};
    struct summary summary;

    summarise(&summary, log);
    AUTO_FREE char *refused = xformat("%" PRIu64, summary.denials.total);

    if (log->seal)
        add_exit(&ending, log->seal->command);
    else
        buf_add_str(&ending, verdict_name(log->finding.verdict));
    add_command_line(&command, summary.command);
    shorten_line(&command, MAX_COMMAND_SHOWN);
    buf_format(&line, COLUMNS "%s  %s", time_short(log->header->started).text, buf_str(&ending),
               refused, path, buf_str(&command));
    flush_line(stdout, &line);
    summary_free(&summary);
}

static bool open_if_ours(struct log_reader *log, const char *path, const char *workspace)
{
    if (log_open(log, path))
        return span_is(field_span(log->header->workspace), workspace);
    note("warning: %s is left out: %s", path, log->finding.reason);
    return false;
}

/* Oldest first, as their names start with the time. */
static void list_logs(const struct places *places, strings *paths)
{
    int error = list_with_suffix(places->logs, LOG_SUFFIX, paths);

    if (error && error != -ENOENT)
        die("cannot list %s: %s", places->logs, strerror(-error));
}

char *latest_log(const struct places *places, const char *workspace)
{
    AUTO_STRINGS strings paths = {0};
    char *latest = NULL;

    list_logs(places, &paths);
    for (size_t i = paths.len; !latest && i--;) {
        struct log_reader log;

        if (open_if_ours(&log, paths.at[i], workspace))
            latest = xstrdup(paths.at[i]);
        log_close(&log);
    }
    return latest;
}

static void list_if_ours(const char *path, const char *workspace, size_t *listed)
{
    struct log_reader log;

    if (open_if_ours(&log, path, workspace)) {
        if (!(*listed)++)
            printf(COLUMNS "LOG AND COMMAND\n", "STARTED", "ENDED", "REFUSED");
        print_run(path, &log);
    }
    log_close(&log);
}

int command_logs(int argc, char **argv)
{
    struct places places;
    strings paths = {0};
    size_t listed = 0;

    expect_no_options(argc, argv, &logs_syntax);
    expect_no_operands(argc, argv);
    places_find(&places);
    AUTO_FREE char *workspace = find_workspace(&places);

    list_logs(&places, &paths);
    FOR_EACH(path, &paths)
        list_if_ours(*path, workspace, &listed);
    if (!listed)
        note("no runs yet in %s", workspace);
    flush_stdout_or_die();
    return 0;
}
