#include "verifier/report/report.h"

#include "common/diag.h"

static const struct report *chosen;

static void print_failure(const char *reason)
{
    static struct brief brief;

    if (chosen->failure)
        chosen->failure(reason);
    if (chosen->brief && !chosen->is_for_terminal) {
        brief_of_failure(&brief, reason);
        chosen->brief(&brief);
    }
}

void report_failures_in(const struct report *report)
{
    chosen = report;
    diag_on_failure(print_failure);
}

void report_finish(const struct report *report, struct brief *brief, const struct outcome *outcome)
{
    diag_on_failure(NULL);
    if (report->end)
        report->end(outcome);
    if (report->brief) {
        brief_finish(brief, outcome);
        report->brief(brief);
    }
}
