#include "launcher/run/summary.h"

#include <inttypes.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "launcher/run/advice.h"
#include "launcher/run/finish.h"

#define MAX_LINES_SHOWN ((size_t)5)
#define MAX_TARGET_SHOWN ((size_t)200)

static void print_traffic(const struct traffic *traffic)
{
    AUTO_FREE struct host_traffic *hosts = traffic_rank(traffic);
    AUTO_BUF struct buf text = {0};

    for (size_t i = 0; i < traffic->hosts.len && i < MAX_LINES_SHOWN; i++) {
        buf_add_str(&text, "  reached ");
        add_host_name(&text, &hosts[i]);
        shorten_line(&text, MAX_TARGET_SHOWN);
        buf_add_str(&text, ": ");
        add_traffic_text(&text, &hosts[i]);
        flush_line(stderr, &text);
    }
    if (traffic->hosts.len > MAX_LINES_SHOWN)
        print_line(stderr, "  and more hosts; auditverify lists them");
}

static void print_denials(const struct denials *denials)
{
    AUTO_BUF struct buf text = {0};
    denial_lines lines = {0};
    uint64_t left = denials_rank(denials, MAX_LINES_SHOWN, &lines);

    FOR_EACH(line, &lines) {
        buf_add_str(&text, "  refused ");
        add_denial_text(&text, line);
        shorten_line(&text, MAX_TARGET_SHOWN);
        buf_add_str(&text, ": ");
        buf_add(&text, line->reason);
        flush_line(stderr, &text);
    }
    free(lines.at);
    if (left)
        print_line(stderr, "  and %" PRIu64 " more; auditverify lists them", left);
    add_harmless_text(&text, denials);
    if (denials->habits.len)
        print_line(stderr, "  %s", buf_str(&text));
}

static void print_changes(const struct summary *summary)
{
    AUTO_BUF struct buf text = {0};

    add_changes_text(&text, summary);
    if (text.len)
        print_line(stderr, "  %s", buf_str(&text));
}

static void print_activity(const struct summary *summary)
{
    note("%" PRIu64 " program%s started (%zu different), %" PRIu64 " denial%s", summary->execs,
         plural(summary->execs), summary->different[AS_PROGRAM], summary->denials.total,
         plural(summary->denials.total));
    print_changes(summary);
    print_traffic(&summary->traffic);
    print_denials(&summary->denials);
    print_hints(&summary->denials);
}

static void print_whereabouts(const struct plan *plan, const struct log_reader *log,
                              bool was_copied)
{
    if (log->seal)
        note("log: %s", plan->log_path);
    else
        note("%s log: %s", verdict_name(log->finding.verdict), plan->log_path);
    if (was_copied)
        FOR_EACH(copy, &plan->log_copies)
            note("copy: %s", copy->path);
}

void print_summary(const struct plan *plan, bool was_copied)
{
    struct log_reader log;
    struct summary summary;

    if (!log_exists(plan))
        return;
    if (log_open(&log, plan->log_path)) {
        summarise(&summary, &log);
        if (!plan->options->quiet)
            print_activity(&summary);
        print_warnings(&summary);
        summary_free(&summary);
    }
    if (!plan->options->quiet)
        print_whereabouts(plan, &log, was_copied);
    log_close(&log);
}
