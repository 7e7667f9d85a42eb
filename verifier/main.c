/* auditverify: loads the terms, confines itself, reviews each log and prints the report. */
#include <sodium.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "verifier/confine.h"
#include "verifier/inputs.h"
#include "verifier/request.h"

struct audit {
    struct request request;
    struct terms terms;
    struct proposal *proposal; /* NULL without --range */
    struct outcome outcome;
    struct brief brief;
};

static void load_own_terms(struct terms *terms, const struct request *request)
{
    load_signers(&terms->signers, request->signers);
    load_revoked(&terms->revoked, request->revoked);
    if (request->requirements)
        load_requirements(&terms->requirements, request->requirements);
}

/* Nothing comes from the head or the working tree: the request under review wrote those. */
static void load_trusted_terms(struct terms *terms, const struct request *request,
                               struct proposal *proposal)
{
    AUTO_BUF struct buf signers = {0}, revoked = {0}, requirements = {0};
    AUTO_STRINGS strings names = {0};

    if (request->signers) {
        load_signers(&terms->signers, request->signers);
    } else {
        VEC_PUSH(&names, proposal_read_trusted(proposal, TRUSTED_SIGNERS, &signers));
        load_signers_from(&terms->signers, names.at[names.len - 1], buf_span(&signers));
    }
    if (request->requirements) {
        load_requirements(&terms->requirements, request->requirements);
    } else {
        VEC_PUSH(&names, proposal_read_trusted(proposal, TRUSTED_REQUIREMENTS, &requirements));
        load_requirements_from(&terms->requirements, names.at[names.len - 1],
                               buf_span(&requirements));
    }
    load_revoked(&terms->revoked, request->revoked);
    VEC_PUSH(&names, proposal_read_trusted(proposal, TRUSTED_REVOCATIONS, &revoked));
    load_revoked_from(&terms->revoked, names.at[names.len - 1], buf_span(&revoked));
}

static void hear(void *context, const struct event *event)
{
    struct audit *audit = context;

    if (audit->proposal)
        range_hear(&audit->proposal->range, event);
    if (audit->request.report->event)
        audit->request.report->event(event);
}

static void judge_log(struct audit *audit, struct review *review)
{
    const struct report *report = audit->request.report;

    review_log(review, &audit->terms, (struct hearer){hear, audit});
    if (audit->proposal)
        range_end_log(&audit->proposal->range, review->path, &review->log,
                      review->finding.verdict == VERDICT_VERIFIED);
    if (report->log)
        report->log(review, audit->outcome.logs);
    if (report->brief)
        brief_add_log(&audit->brief, review, audit->outcome.logs + 1);
    audit->outcome.logs++;
    audit->outcome.verdict = verdict_worse(audit->outcome.verdict, review->finding.verdict);
    review_free(review);
}

static void refuse_too_many_logs(const struct audit *audit)
{
    size_t count = audit->request.logs.len;

    FOR_EACH(stored, &audit->proposal->range.stored)
        count += is_added_log(stored);
    if (count > MAX_LOGS)
        die("the range adds more than %d logs; check it in parts", MAX_LOGS);
}

static void judge_attached_logs(struct audit *audit)
{
    refuse_too_many_logs(audit);
    FOR_EACH(stored, &audit->proposal->range.stored) {
        if (!is_added_log(stored))
            continue;
        AUTO_FREE char *path = xmemdup(stored->path.data, stored->path.len);
        AUTO_BUF struct buf bytes = {0};
        struct review review = {.path = path};

        log_open_blob(&review.log, &audit->proposal->repository, &stored->after, &bytes);
        judge_log(audit, &review);
    }
}

static void judge_all(struct audit *audit)
{
    const struct requirements *requirements = &audit->terms.requirements;
    struct outcome *outcome = &audit->outcome;

    *outcome = (struct outcome){.proposal = audit->proposal, .terms = &audit->terms};
    if (audit->proposal)
        judge_attached_logs(audit);
    FOR_EACH(path, &audit->request.logs) {
        struct review review = {.path = *path};

        log_open(&review.log, *path);
        judge_log(audit, &review);
    }
    if (audit->proposal) {
        proposal_judge(audit->proposal, requirements, &outcome->failed);
        repository_close(&audit->proposal->repository);
    } else if (requirements->needs_coverage) {
        fail_requirement(&outcome->failed, "covered", 0, "only --range can check it");
    }
    if (outcome->failed.len)
        outcome->verdict = verdict_worse(outcome->verdict, VERDICT_REJECTED);
}

int main(int argc, char **argv)
{
    /* Static, so that what a failing set-up leaves behind is no leak. */
    static struct proposal proposal;
    static struct audit audit;

    diag_init("auditverify", VERDICT_UNREADABLE);
    if (sodium_init() < 0)
        die("cannot start libsodium");
    request_parse(&audit.request, argc, argv);
    if (audit.request.range) {
        audit.proposal = &proposal;
        proposal_open(&proposal, audit.request.range, audit.request.trust_ref);
        load_trusted_terms(&audit.terms, &audit.request, &proposal);
        confine_with_git(proposal.repository.scratch);
    } else {
        load_own_terms(&audit.terms, &audit.request);
        confine_to(&audit.request.logs);
    }
    judge_all(&audit);
    report_finish(audit.request.report, &audit.brief, &audit.outcome);
    flush_stdout_or_die();
    return (int)audit.outcome.verdict;
}
