#include "launcher/attach/complete.h"

#include "common/cleanup.h"
#include "common/escape.h"

#define MAX_RUNS_NAMED ((size_t)10)

static const struct candidate *candidate_with(const struct attachment *attachment, struct span id)
{
    FOR_EACH(candidate, &attachment->candidates)
        if (span_is(id, candidate->id))
            return candidate;
    return NULL;
}

/* A killed run's log would fail a review that does not ask for all runs. */
static bool is_wanted(const struct candidate *candidate, bool needs_all_runs)
{
    struct log_reader log;

    log_read_through(&log, candidate->path);
    bool is_killed = log.finding.verdict == VERDICT_INCOMPLETE;
    bool wanted = log.header && (needs_all_runs ? log.seal || (is_killed && log.header->witness)
                                                : log.seal && log.header->witness);

    log_close(&log);
    return wanted;
}

static void add_omitted(struct attachment *attachment, const struct omissions *omissions,
                        const strings *open_runs)
{
    FOR_EACH(run, &omissions->omitted) {
        const struct candidate *candidate = candidate_with(attachment, run->id);

        if (!candidate || run->is_excused || candidate_is_open(candidate, open_runs) ||
            !is_wanted(candidate, omissions->requirements->needs_all_runs))
            continue;
        if (strcmp(candidate->branch, attachment->branch) != 0)
            print_line(stdout, "Run %s began on %s, but a review counts it for this request.",
                       candidate->id, *candidate->branch ? candidate->branch : "a detached HEAD");
        attachment_add_log(attachment, candidate);
    }
}

/* As a verified run's, since what the base says of the log comes out in the next forecast. */
static void try_checks(struct checks *checks, const struct candidate *candidate, size_t run)
{
    struct review review = {.path = candidate->path};

    if (log_open(&review.log, candidate->path))
        for (const struct event *event; (event = log_next(&review.log));)
            checks_add_event(checks, review.log.header, event);
    review.finding = review.log.finding;
    checks_end_log(checks, &review, run);
    review_free(&review);
}

static bool began_on_branch(const struct attachment *attachment, const struct candidate *candidate,
                            const struct proposal *proposal)
{
    return strcmp(candidate->branch, attachment->branch) == 0 ||
           git_ids_equal(&candidate->head, &attachment->head) ||
           git_ids_equal(&candidate->head, &proposal->range.merge_base);
}

/* The checks as they would be with all local runs, which are numbered after the attached ones. */
static struct checks try_local_runs(const struct attachment *attachment,
                                    const struct proposal *proposal)
{
    size_t attached = proposal->range.runs.len;
    struct checks checks = {.head = proposal->checks.head};

    FOR_EACH(check, &proposal->checks.list)
        VEC_PUSH(&checks.list, *check);
    for (size_t i = 0; checks.list.len && i < attachment->candidates.len; i++) {
        const struct candidate *candidate = &attachment->candidates.at[i];

        if (!attachment_has_run(attachment, candidate->id) &&
            began_on_branch(attachment, candidate, proposal))
            try_checks(&checks, candidate, attached + i);
    }
    return checks;
}

/* Only an attempt on the head's very content ties a run to this request. */
static void add_deciding(struct attachment *attachment, const struct proposal *proposal)
{
    size_t attached = proposal->range.runs.len;
    struct checks checks = try_local_runs(attachment, proposal);

    buf_truncate(&attachment->stale_runs, 0);
    FOR_EACH(check, &checks.list) {
        if (check->status == CHECK_MISSING || check->run < attached)
            continue;
        const struct candidate *candidate = &attachment->candidates.at[check->run - attached];

        if (check->status == CHECK_STALE)
            buf_format(&attachment->stale_runs, "Run %s has the check '%s', but it is stale: %s.%c",
                       candidate->id, check->wanted->command, check->why, '\0');
        else
            attachment_add_log(attachment, candidate);
    }
    free(checks.list.at);
}

bool attachment_complete(struct attachment *attachment, const struct forecast *forecast,
                         const strings *open_runs)
{
    size_t before = attachment->additions.len;

    add_omitted(attachment, &forecast->proposal.omissions, open_runs);
    add_deciding(attachment, &forecast->proposal);
    attachment_add_attributes(attachment);
    return attachment->additions.len > before;
}

void name_left_runs(const struct attachment *attachment, const struct forecast *forecast)
{
    const struct omissions *omissions = &forecast->proposal.omissions;

    for (struct span rest = buf_span(&attachment->stale_runs), line;
         span_take_until(&rest, '\0', &line);)
        print_line(stdout, "%s", (const char *)line.data);
    if (omissions->omitted.len)
        puts("Left out, which a review can show; add one with 'enclos attach LOG':");
    for (size_t i = 0; i < omissions->omitted.len && i < MAX_RUNS_NAMED; i++) {
        struct span id = omissions->omitted.at[i].id;
        const struct candidate *candidate = candidate_with(attachment, id);

        if (candidate)
            print_line(stdout, "  %s", candidate->path);
        else
            print_line(stdout, "  run %.*s, of which no log was %s", (int)id.len,
                       (const char *)id.data, attachment->local_runs.len ? "found here" : "named");
    }
    if (omissions->omitted.len > MAX_RUNS_NAMED)
        printf("  and %zu more; see 'enclos ledger'\n", omissions->omitted.len - MAX_RUNS_NAMED);
}
