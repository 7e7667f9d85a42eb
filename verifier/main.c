/* auditverify: loads the terms, confines itself, reviews each log and prints the report. */
#include <sodium.h>

#include "common/cleanup.h"
#include "common/diag.h"
#include "common/document.h"
#include "verifier/confine.h"
#include "verifier/inputs.h"
#include "verifier/request.h"

struct audit {
    struct audit_options request;
    struct terms terms;
    struct proposal *proposal; /* NULL without --range */
    struct model model;
};

static void load_own_terms(struct terms *terms, const struct audit_options *request)
{
    load_signers(&terms->signers, request->signers);
    load_revoked(&terms->revoked, request->revoked);
    if (request->requirements)
        load_requirements(&terms->requirements, request->requirements);
}

static void load_trusted_signers(struct signers *signers, struct proposal *proposal)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *name =
        proposal_read_trusted(proposal, TRUSTED_SIGNERS, MAX_TRUST_FILE_SIZE, &text);

    load_signers_from(signers, name, buf_span(&text));
}

static void load_trusted_requirements(struct requirements *requirements, struct proposal *proposal)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *name =
        proposal_read_trusted(proposal, TRUSTED_REQUIREMENTS, MAX_DOCUMENT_SIZE, &text);

    load_requirements_from(requirements, name, buf_span(&text));
}

static void load_trusted_revoked(struct revoked *revoked, struct proposal *proposal)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *name =
        proposal_read_trusted(proposal, TRUSTED_REVOCATIONS, MAX_TRUST_FILE_SIZE, &text);

    load_revoked_from(revoked, name, buf_span(&text));
}

/* Nothing comes from the head or the working tree: the request under review wrote those. */
static void load_trusted_terms(struct terms *terms, const struct audit_options *request,
                               struct proposal *proposal)
{
    if (request->signers)
        load_signers(&terms->signers, request->signers);
    else
        load_trusted_signers(&terms->signers, proposal);
    if (request->requirements)
        load_requirements(&terms->requirements, request->requirements);
    else
        load_trusted_requirements(&terms->requirements, proposal);
    load_revoked(&terms->revoked, request->revoked);
    load_trusted_revoked(&terms->revoked, proposal);
}

static void on_event(void *context, const struct review *review, const struct event *event)
{
    struct audit *audit = context;

    if (audit->proposal)
        proposal_add_event(audit->proposal, review, event);
    if (audit->request.report->event)
        audit->request.report->event(event);
}

static void judge_log(struct audit *audit, struct review *review)
{
    const struct report *report = audit->request.report;
    struct log_entry entry;

    review_log(review, &audit->terms, (struct event_callback){on_event, audit});
    if (audit->proposal)
        proposal_end_log(audit->proposal, review);
    model_add_log(&audit->model, review, &entry);
    if (report->log)
        report->log(&entry);
    log_entry_free(&entry);
    audit->model.verdict = verdict_worse(audit->model.verdict, review_effect(review));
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
    proposal_begin(audit->proposal, &audit->terms.requirements);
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

static void fail_without_range(failures *failed, const struct requirements *requirements)
{
    static const char reason[] = "only --range can check it";

    if (requirements->needs_coverage)
        fail_requirement(failed, "covered", 0, reason);
    if (requirements->checks.len)
        fail_requirement(failed, "checks", 0, reason);
    if (requirements->needs_all_runs)
        fail_requirement(failed, "complete", 0, reason);
}

static void judge_all(struct audit *audit)
{
    const struct requirements *requirements = &audit->terms.requirements;
    struct model *model = &audit->model;

    *model = (struct model){&audit->terms, audit->proposal,
                            .with_lists = audit->request.report->needs_lists};
    if (audit->proposal)
        judge_attached_logs(audit);
    FOR_EACH(path, &audit->request.logs) {
        struct review review = {.path = *path};

        log_open(&review.log, *path);
        judge_log(audit, &review);
    }
    if (audit->proposal) {
        proposal_judge(audit->proposal, requirements, &model->failed);
        repository_close(&audit->proposal->repository);
    } else {
        fail_without_range(&model->failed, requirements);
    }
    if (model->failed.len)
        model->verdict = verdict_worse(model->verdict, VERDICT_REJECTED);
}

int main(int argc, char **argv)
{
    /* Static, so that what a failing set-up leaves behind is no leak. */
    static struct proposal proposal;
    static struct audit audit;

    diag_init("auditverify", VERDICT_UNREADABLE);
    if (sodium_init() < 0)
        die("cannot start libsodium");
    audit_options_parse(&audit.request, argc, argv);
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
    report_finish(audit.request.report, &audit.model);
    flush_stdout_or_die();
    return (int)audit.model.verdict;
}
