#include "launcher/run/summary.h"

#include <inttypes.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "launcher/git/base_terms.h"
#include "launcher/run/advice.h"
#include "launcher/run/dropped_variables.h"
#include "launcher/run/finish.h"
#include "launcher/run/git_remotes.h"
#include "launcher/run/git_signing.h"
#include "launcher/status.h"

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

static void print_activity(const struct summary *summary, const char *missing_profiles)
{
    note("%" PRIu64 " program%s started (%zu different), %" PRIu64 " denial%s", summary->execs,
         plural(summary->execs), summary->different[AS_PROGRAM], summary->denials.total,
         plural(summary->denials.total));
    print_changes(summary);
    FOR_EACH(host, &summary->grants)
        print_line(stderr, "  allowed %.*s while it ran", (int)host->len, (const char *)host->data);
    print_traffic(&summary->traffic);
    print_denials(&summary->denials);
    print_hints(&summary->denials, missing_profiles);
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

/* Of this log alone. A project that has no signers does not use reviews yet. */
static void print_verdict(const struct base_terms *base, const struct review *review,
                          struct finding trust, bool is_quiet)
{
    enum verdict verdict = verdict_worse(review->finding.verdict,
                                         base->has_signers ? trust.verdict : VERDICT_VERIFIED);
    bool is_set_up = base->has_signers || base->unfetched;

    if (base->problem)
        verdict = VERDICT_UNREADABLE;
    if (!review->log.seal || (!review->failed.len && (is_quiet || (!is_set_up && !base->problem))))
        return;
    note("%sthe reviewer's verdict on this log: %s", verdict == VERDICT_VERIFIED ? "" : "warning: ",
         base->unfetched && verdict == VERDICT_VERIFIED ? "unknown" : verdict_name(verdict));
    if (base->problem)
        print_line(stderr, "  in %s, %s", base->revision, base->problem);
    if (base->unfetched)
        print_line(stderr, "  " UNFETCHED_ADVICE, base->revision, base->unfetched);
    if (base->has_signers && trust.verdict != VERDICT_VERIFIED)
        print_line(stderr, "  %s", trust.reason);
    FOR_EACH(failure, &review->failed)
        print_line(stderr, "  requirement %s fails: %s", failure->requirement, failure->reason);
}

/* What the run did not inherit leaves no denial. A signal is no sign of a lack. */
static void print_lacks(const struct plan *plan, int status)
{
    bool has_failed = status && status < 128 && status != EXIT_LAUNCHER_FAILED;

    if (has_failed)
        print_closed_descriptors(&plan->closed_descriptors);
    print_dropped_variables(plan, has_failed);
}

void print_summary(const struct plan *plan, bool was_copied, int status)
{
    static struct base_terms base; /* The program ends soon after. */
    struct review review = {.path = plan->log_path};

    if (!log_exists(plan))
        return;
    if (plan->changes.repository)
        base_terms_read(&base, plan->setup.workspace, usual_bases);
    if (log_open(&review.log, plan->log_path)) {
        struct finding trust = base_terms_review(&base, &review, (struct event_callback){0});

        if (!plan->options->quiet) {
            print_activity(&review.summary, plan->missing_profiles);
            print_lacks(plan, status);
            print_new_remotes(&plan->setup.before);
        }
        print_warnings(&review.summary);
        git_signing_end(plan);
        print_verdict(&base, &review, trust, plan->options->quiet);
    }
    if (!plan->options->quiet)
        print_whereabouts(plan, &review.log, was_copied);
    review_free(&review);
}
