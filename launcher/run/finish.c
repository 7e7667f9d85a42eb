#include "launcher/run/finish.h"

#include <inttypes.h>
#include <unistd.h>

#include "audit/summary.h"
#include "common/diag.h"
#include "common/dir.h"
#include "common/escape.h"

#define MAX_DENIALS_SHOWN ((size_t)5)
#define MAX_TARGET_SHOWN ((size_t)200)

static bool log_exists(const struct plan *plan)
{
    return access(plan->log_path, F_OK) == 0;
}

void remove_temporary(const struct plan *plan)
{
    int error = remove_tree(plan->temporary);

    if (error)
        note("warning: cannot remove %s: %s", plan->temporary, strerror(-error));
}

bool copy_log(const struct plan *plan)
{
    bool copied = true;

    if (log_exists(plan))
        FOR_EACH(copy, &plan->log_copies)
            copied &= log_copy_write(copy, plan->log_path);
    return copied;
}

static void print_denials(const struct summary *summary)
{
    uint64_t left = summary->denials;

    for (size_t i = 0; i < summary->denial_groups.len && i < MAX_DENIALS_SHOWN; i++) {
        const struct denial_group *group = &summary->denial_groups.at[i];
        AUTO_BUF struct buf line = {0};

        buf_add_str(&line, "  refused ");
        add_denial_text(&line, group);
        shorten_line(&line, MAX_TARGET_SHOWN);
        buf_add_str(&line, ": ");
        buf_add(&line, group->reason);
        flush_line(stderr, &line);
        left -= group->count;
    }
    if (left)
        print_line(stderr, "  and %" PRIu64 " more; auditverify lists them", left);
}

/* The denial that an option would cure may be far down the list. */
static void print_hint(const struct summary *summary, const char *option, const char *effect)
{
    FOR_EACH(group, &summary->denial_groups) {
        if (memmem(group->reason.data, group->reason.len, option, strlen(option))) {
            note("%s lets %s; the report then says so", option, effect);
            return;
        }
    }
}

static void print_activity(struct log_reader *log)
{
    struct summary summary;

    summarise(&summary, log, NULL);
    note("%" PRIu64 " program%s started (%zu different), %" PRIu64 " denial%s", summary.execs,
         plural(summary.execs), summary.different[AS_PROGRAM], summary.denials,
         plural(summary.denials));
    print_denials(&summary);
    print_hint(&summary, "--build", "programs and libraries in writable places run");
    print_hint(&summary, "--debug", "debuggers and sanitizers work");
    summary_free(&summary);
}

void print_summary(const struct plan *plan)
{
    struct log_reader log;

    if (!log_exists(plan))
        return;
    if (log_open(&log, plan->log_path))
        print_activity(&log);
    if (log.seal)
        note("log: %s", plan->log_path);
    else
        note("%s log: %s", verdict_name(log.finding.verdict), plan->log_path);
    FOR_EACH(copy, &plan->log_copies)
        note("copy: %s", copy->path);
    log_close(&log);
}
