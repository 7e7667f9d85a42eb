/* The report for a person at a terminal. Text from a log never starts a line. */
#include <inttypes.h>

#include "audit/ssh.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/escape.h"
#include "verifier/advisories.h"
#include "verifier/report/report.h"
#include "verifier/report/text.h"

#define LABEL "  %-12s"
#define LABEL_WIDTH 14

static struct text_list labelled_list(const char *label, uint8_t separator)
{
    struct text_list list = {separator, .indent = LABEL_WIDTH};

    buf_format(&list.line, LABEL, label);
    return list;
}

static void print_labelled(const char *label, struct span text)
{
    AUTO_BUF struct buf line = {0};

    buf_format(&line, LABEL, label);
    buf_add(&line, text);
    show(&line);
}

static void print_signer(const struct review *review)
{
    AUTO_BUF struct buf text = {0};

    buf_add(&text, review->signer->principals);
    buf_add_str(&text, " (");
    ssh_add_fingerprint(&text, review->log.signer);
    buf_add_byte(&text, ')');
    print_labelled("Signed by", buf_span(&text));
}

static void print_line_to_trust(const struct review *review)
{
    AUTO_BUF struct buf line = {0};

    buf_format(&line, "  Its key is ");
    ssh_add_fingerprint(&line, review->log.signer);
    show(&line);
    print_line(stdout,
               "  Once the owner has confirmed that key and name, trust it with this line:");
    buf_add_str(&line, "    ");
    ssh_add_signer_line(&line, field_span(review->log.header->principal), review->log.signer);
    show(&line);
}

static void print_course(const struct review *review)
{
    const Enclog__Header *header = review->log.header;
    const Enclog__Seal *seal = review->log.seal;
    AUTO_BUF struct buf text = {0};

    buf_format(&text, "%s, ", time_short(header->started).text);
    if (seal)
        add_ending(&text, seal);
    else
        buf_format(&text, "end unknown; what follows is its %" PRIu64 " signed record%s",
                   review->summary.events, plural(review->summary.events));
    print_labelled("Ran", buf_span(&text));
}

static void print_command(const struct summary *summary)
{
    AUTO_BUF struct buf text = {0};

    add_command_text(&text, summary);
    print_labelled("Command", buf_span(&text));
}

static void print_host(const Enclog__Header *header)
{
    AUTO_BUF struct buf text = {0};

    buf_add_str(&text, "Enclos ");
    buf_add(&text, field_span(header->tool_version));
    buf_add_str(&text, ", Linux ");
    buf_add(&text, field_span(header->kernel));
    buf_format(&text, ", Landlock ABI %u%s%s", header->landlock_abi,
               header->has_landlock_cap ? " (capped)" : "", header->uid ? "" : ", as root");
    print_labelled("Host", buf_span(&text));
}

static void print_git(const Enclog__Git *git, const struct summary *summary)
{
    struct text_list list = labelled_list("Git", ';');
    AUTO_BUF struct buf start = {0}, changes = {0};
    struct git_id head;

    if (git) {
        buf_add(&start, git->has_branch ? field_span(git->branch) : SPAN_LITERAL("no branch"));
        buf_format(&start, " at %.12s%s", id_from_field(git->head, &head) ? head.hex : "no commit",
                   git->dirty ? ", dirty" : "");
        list_add(&list, buf_span(&start));
    }
    add_changes_text(&changes, summary);
    if (changes.len)
        list_add(&list, buf_span(&changes));
    list_end(&list);
}

/* The defaults are the same in every run; what the user added is what a reviewer asks about. */
static void print_grants(const Enclog__Header *header)
{
    struct text_list list = labelled_list("Policy", ',');

    for (size_t i = 0; i < header->n_rules; i++) {
        const Enclog__Rule *rule = header->rules[i];
        AUTO_BUF struct buf text = {0};

        if (span_is(field_span(rule->origin), ORIGIN_DEFAULT))
            continue;
        add_rule_text(&text, rule);
        list_add(&list, buf_span(&text));
    }
    list_end(&list);
}

static void print_secrets(const Enclog__Header *header)
{
    struct text_list list = labelled_list("Secrets", ',');

    for (size_t i = 0; i < header->n_secrets; i++)
        list_add(&list, field_span(header->secrets[i]));
    buf_add_str(&list.line, list.items > 1 ? " (the run could read these; rotate them if in doubt)"
                                           : " (the run could read it; rotate it if in doubt)");
    list_end(&list);
}

static void print_guarantees(const struct summary *summary)
{
    struct text_list held = labelled_list("Assured", ';');
    struct text_list lacking = labelled_list("Not assured", ';');

    FOR_EACH_IN_ARRAY(guarantee, guarantees)
        if (summary_assures(summary, guarantee))
            list_add(&held, span_str(guarantee->gist));
    list_end(&held);
    FOR_EACH_IN_ARRAY(guarantee, guarantees)
        if (!summary_assures(summary, guarantee))
            list_add(&lacking, span_str(guarantee->meaning));
    list_end(&lacking);
}

/* These weaken what the rest of the report means, so they come first. */
static void print_allowances(const Enclog__Header *header, const struct summary *summary)
{
    size_t programs = summary->unpinned[AS_PROGRAM], libraries = summary->unpinned[AS_LIBRARY];

    if (summary->withheld)
        print_line(stdout, LABEL "the text of %" PRIu64 " record%s, first that of record %" PRIu64,
                   "Withheld", summary->withheld, plural(summary->withheld),
                   summary->first_withheld);
    if (header->debug)
        print_line(stdout,
                   LABEL "--debug: %" PRIu64 " hand-over%s to a debugger, %" PRIu64
                         " unconfirmed exec%s",
                   "Ran with", summary->handovers, plural(summary->handovers), summary->unconfirmed,
                   plural(summary->unconfirmed));
    if (header->build)
        print_line(stdout,
                   LABEL "--build: %zu program%s and %zu librar%s came from writable places",
                   "Ran with", programs, plural(programs), libraries, libraries == 1 ? "y" : "ies");
}

static void print_advisories(const Enclog__Header *header)
{
    for (const struct advisory *advisory = NULL; (advisory = next_advisory(header, advisory));) {
        AUTO_BUF struct buf text = {0};

        add_advisory_text(&text, advisory);
        print_labelled("Warning", buf_span(&text));
    }
}

static void print_run(const struct review *review)
{
    const Enclog__Header *header = review->log.header;

    print_advisories(header);
    print_allowances(header, &review->summary);
    print_signer(review);
    print_command(&review->summary);
    print_labelled("Workspace", field_span(header->workspace));
    print_git(header->git, &review->summary);
    print_grants(header);
    print_secrets(header);
    print_course(review);
    print_host(header);
    print_guarantees(&review->summary);
    print_protected(&review->summary);
    print_flagged(&review->summary);
    print_code(header, &review->summary);
    print_traffic(&review->summary.traffic);
    print_denials(&review->summary.denials);
}

static void print_failures(const failures *failed)
{
    FOR_EACH(failure, failed)
        print_line(stdout, LABEL "requirement %s fails: %s", "Because", failure->requirement,
                   failure->reason);
}

static void print_log(const struct review *review, size_t index)
{
    const struct finding *finding = &review->finding;

    if (index)
        putchar('\n');
    print_verdict(finding->verdict);
    print_line(stdout, ": %s", review->path);
    if (review_has_problem(review))
        print_line(stdout, LABEL "%s", "Because", finding->reason);
    print_failures(&review->failed);
    if (review_offers_trust(review))
        print_line_to_trust(review);
    if (review_is_authentic(review))
        print_run(review);
}

static void print_end(const struct outcome *outcome)
{
    if (outcome->logs > 1 || outcome->failed.len) {
        printf("\nVerdict over %zu log%s: ", outcome->logs, plural(outcome->logs));
        print_verdict(outcome->verdict);
        putchar('\n');
    }
    print_failures(&outcome->failed);
    FOR_EACH(warning, &outcome->terms->requirements.warnings)
        print_line(stdout, "Warning: requirement %s", *warning);
}

const struct report text_report = {.name = "text", .log = print_log, .end = print_end};
