#include "audit/format.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/table.h"
#include "launcher/commands/commands.h"
#include "launcher/git/layout.h"
#include "launcher/json.h"
#include "launcher/ledger/runs.h"
#include "launcher/state/workspace.h"

#define COLUMNS "%-29.*s  %-9s  %-4s  "

static json_t *run_value(const struct local_run *run, const char *log)
{
    AUTO_BUF struct buf branch = {0}, path = {0};

    escape_to_utf8(&branch, run->branch);
    escape_to_utf8(&path, span_str(log ?: ""));
    return json_pack("{s:s%, s:s, s:s?, s:s?, s:b, s:s?}", "id", run->entry.id.data,
                     run->entry.id.len, "started", time_exact(run->entry.time).text, "branch",
                     branch.len ? buf_str(&branch) : NULL, "head",
                     run->entry.head.hex[0] ? run->entry.head.hex : NULL, "witnessed",
                     run->is_witnessed, "log", log ? buf_str(&path) : NULL);
}

static void print_run(const struct places *places, const struct local_run *run, bool is_first,
                      bool as_json)
{
    struct span id = run->entry.id;
    AUTO_FREE char *log = xformat("%s/%.*s" LOG_SUFFIX, places->logs, (int)id.len, id.data);
    bool has_log = access(log, F_OK) == 0;

    if (as_json) {
        json_t *value = run_value(run, has_log ? log : NULL);

        fputs(is_first ? "\n" : ",\n", stdout);
        json_dumpf(value, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        json_decref(value);
        return;
    }
    if (is_first)
        printf(COLUMNS "BRANCH\n", MAX_RUN_ID, "RUN", "WITNESSED", "LOG");
    print_line(stdout, COLUMNS "%.*s", (int)id.len, (const char *)id.data,
               run->is_witnessed ? "yes" : "no", has_log ? "here" : "gone", (int)run->branch.len,
               (const char *)run->branch.data);
}

static size_t print_runs(const struct places *places, struct span lines, bool as_json)
{
    struct table voided = {0};
    struct local_run run;
    size_t count = 0;

    for (struct span rest = lines; runs_next(&rest, &run);)
        if (run.entry.kind == ENTRY_VOID)
            table_set(&voided, run.entry.id, 0);
    for (struct span rest = lines; runs_next(&rest, &run);)
        if (run.entry.kind == ENTRY_BEGIN && !table_get(&voided, run.entry.id))
            print_run(places, &run, !count++, as_json);
    table_free(&voided);
    return count;
}

int command_ledger(int argc, char **argv)
{
    static struct places places;
    AUTO_BUF struct buf lines = {0};
    bool as_json = false;

    for (int flag; (flag = next_flag(argc, argv, &ledger_syntax)) != -1;)
        as_json |= flag == FLAG_JSON;
    expect_no_operands(argc, argv);
    places_find(&places);
    AUTO_FREE char *workspace = find_workspace(&places);
    AUTO_FREE char *repository = git_common_directory(workspace);

    if (!repository)
        die("%s is no git repository, so it has no ledger; see 'enclos logs'", workspace);
    AUTO_FREE char *directory = ledger_directory(&places, repository);
    int error = runs_read(directory, MAX_RUNS_SIZE, &lines);

    if (error)
        die("cannot read the list of runs in %s: %s", directory, strerror(-error));
    fputs(as_json ? "[" : "", stdout);
    if (!print_runs(&places, buf_span(&lines), as_json) && !as_json)
        note("no runs yet in %s", workspace);
    fputs(as_json ? "\n]\n" : "", stdout);
    flush_stdout_or_die();
    return 0;
}
