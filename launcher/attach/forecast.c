#include "launcher/attach/forecast.h"

#include "audit/ssh.h"
#include "common/cleanup.h"
#include "common/diag.h"
#include "common/escape.h"
#include "common/path.h"
#include "launcher/git/base_terms.h"

#define MAX_REASONS_SHOWN ((size_t)20)

static void on_event(void *proposal, const struct review *review, const struct event *event)
{
    proposal_add_event(proposal, review, event);
}

static void add_once(strings *list, char *text)
{
    FOR_EACH(known, list) {
        if (strcmp(*known, text) == 0) {
            free(text);
            return;
        }
    }
    VEC_PUSH(list, text);
}

static void note_distrust(struct forecast *forecast, const struct review *review,
                          const struct finding *trust)
{
    AUTO_BUF struct buf line = {0};

    add_once(&forecast->reasons, xstrdup(trust->reason));
    ssh_add_signer_line(&line, field_span(review->log.header->principal), review->log.signer);
    if (!review->revoked)
        add_once(&forecast->untrusted_lines, xstrdup(buf_str(&line)));
}

static void judge_log(struct forecast *forecast, struct base_terms *base, struct review *review)
{
    struct finding trust =
        base_terms_review(base, review, (struct event_callback){on_event, &forecast->proposal});
    const char *name = path_name(review->path);

    proposal_end_log(&forecast->proposal, review);
    forecast->verdict =
        verdict_worse(forecast->verdict, verdict_worse(review_effect(review), trust.verdict));
    if (trust.verdict != VERDICT_VERIFIED)
        note_distrust(forecast, review, &trust);
    if (review_has_problem(review))
        VEC_PUSH(&forecast->reasons, xformat("%s: %s", name, review->finding.reason));
    FOR_EACH(failure, &review->failed)
        VEC_PUSH(&forecast->reasons, xformat("%s: requirement %s fails: %s", name,
                                             failure->requirement, failure->reason));
    review_free(review);
}

static void judge_logs(struct forecast *forecast, struct base_terms *base,
                       const struct attachment *attachment)
{
    FOR_EACH(stored, &forecast->proposal.range.stored) {
        const size_t *is_replaced = table_get(&attachment->names, stored->path);
        AUTO_FREE char *path = xmemdup(stored->path.data, stored->path.len);
        AUTO_BUF struct buf bytes = {0};
        struct review review = {.path = path};

        if (!is_added_log(stored) || (is_replaced && *is_replaced))
            continue;
        log_open_blob(&review.log, attachment->repository, &stored->after, &bytes);
        judge_log(forecast, base, &review);
    }
    FOR_EACH(addition, &attachment->additions) {
        struct review review = {.path = addition->path};

        if (!addition->source)
            continue;
        log_open(&review.log, addition->source);
        judge_log(forecast, base, &review);
    }
}

static void begin_proposal(struct proposal *proposal, const struct requirements *requirements,
                           const struct attachment *attachment, const struct base *base)
{
    proposal->names = (struct range_names){base->name, "HEAD", base->tip};
    proposal_begin(proposal, requirements);
    proposal->omissions.trusts_headers = true;
    ledgers_add_local(&proposal->omissions.ledgers, buf_span(&attachment->local_runs));
}

void forecast_make(struct forecast *forecast, const struct attachment *attachment,
                   const struct base *base)
{
    static struct base_terms terms; /* The program ends soon after. */
    AUTO_FREE char *top = repository_top(attachment->repository);
    failures failed = {0};

    base_terms_read(&terms, top, WORDS(base->tip.hex));
    *forecast = (struct forecast){.is_certain = !terms.unfetched};
    range_open(&forecast->proposal.range, attachment->repository, &base->merge_base,
               &attachment->head);
    if (terms.unfetched)
        VEC_PUSH(&forecast->reasons, xformat(UNFETCHED_ADVICE, base->tip.hex, terms.unfetched));
    if (terms.problem) {
        forecast->verdict = VERDICT_UNREADABLE;
        VEC_PUSH(&forecast->reasons, xformat("in the base, %s", terms.problem));
    }
    begin_proposal(&forecast->proposal, &terms.terms.requirements, attachment, base);
    judge_logs(forecast, &terms, attachment);
    proposal_judge(&forecast->proposal, &terms.terms.requirements, &failed);
    FOR_EACH(failure, &failed) {
        forecast->verdict = verdict_worse(forecast->verdict, VERDICT_REJECTED);
        VEC_PUSH(&forecast->reasons,
                 xformat("requirement %s fails: %s", failure->requirement, failure->reason));
    }
    free(failed.at);
}

void forecast_show(const struct forecast *forecast)
{
    bool is_unknown = forecast->verdict == VERDICT_VERIFIED && !forecast->is_certain;

    printf("The reviewer's verdict: %s\n",
           is_unknown ? "unknown" : verdict_name(forecast->verdict));
    for (size_t i = 0; i < forecast->reasons.len && i < MAX_REASONS_SHOWN; i++)
        print_line(stdout, "  %s", forecast->reasons.at[i]);
    if (forecast->reasons.len > MAX_REASONS_SHOWN)
        printf("  and %zu more\n", forecast->reasons.len - MAX_REASONS_SHOWN);
    flush_stdout_or_die();
    FOR_EACH(line, &forecast->untrusted_lines)
        note(
            "warning: the base does not trust this key yet; have this line merged into " TRUSTED_SIGNERS
            " first: %s",
            *line);
}
