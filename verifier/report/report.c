#include "verifier/report/report.h"

#include "common/diag.h"

static const struct report *chosen;

static void print_failure(const char *reason)
{
    static struct model model;

    model_of_failure(&model, reason);
    chosen->end(&model);
}

void report_failures_in(const struct report *report)
{
    chosen = report;
    diag_on_failure(report->is_for_terminal ? NULL : print_failure);
}

void report_finish(const struct report *report, struct model *model)
{
    diag_on_failure(NULL);
    model_finish(model);
    report->end(model);
}
