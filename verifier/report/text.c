/* The report for a person at a terminal. Text from a log never starts a line. */
#include <inttypes.h>

#include "audit/ssh.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/diag.h"
#include "common/escape.h"
#include "verifier/report/report.h"

#define MAX_DENIALS_SHOWN ((size_t)50)
#define MAX_LINE_SHOWN ((size_t)1000)
#define LABEL "  %-12s"

static void show(struct buf *line)
{
    shorten_line(line, MAX_LINE_SHOWN);
    flush_line(stdout, line);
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
    if (seal) {
        buf_format(&text, "%.1f s, ", (double)seal->time / MICROS_PER_SECOND);
        add_exit(&text, seal->command);
    } else {
        buf_format(&text, "end unknown; what follows is its %" PRIu64 " signed record%s",
                   review->summary.events, plural(review->summary.events));
    }
    print_labelled("Ran", buf_span(&text));
}

static void print_command(const struct summary *summary)
{
    AUTO_BUF struct buf text = {0};

    add_command_line(&text, summary->command);
    if (!text.len)
        buf_add_str(&text, summary->execs ? "(withheld)" : "(none started)");
    print_labelled("Command", buf_span(&text));
}

static void print_host(const Enclog__Header *header)
{
    AUTO_BUF struct buf text = {0};

    buf_add_str(&text, "Enclos ");
    buf_add(&text, field_span(header->tool_version));
    buf_add_str(&text, ", Linux ");
    buf_add(&text, field_span(header->kernel));
    buf_format(&text, ", Landlock ABI %u%s", header->landlock_abi, header->uid ? "" : ", as root");
    print_labelled("Host", buf_span(&text));
}

/* The defaults are the same in every run; what the user added is what a reviewer asks about. */
static void print_grants(const Enclog__Header *header)
{
    const char *label = "Granted";

    for (size_t i = 0; i < header->n_rules; i++) {
        const Enclog__Rule *rule = header->rules[i];
        AUTO_BUF struct buf text = {0};

        if (span_is(field_span(rule->origin), ORIGIN_DEFAULT))
            continue;
        buf_format(&text, "%s ", access_name(rule->access));
        buf_add(&text, field_span(rule->path));
        print_labelled(label, buf_span(&text));
        label = "";
    }
}

static void print_guarantees(const Enclog__Header *header, bool held, const char *label)
{
    FOR_EACH_IN_ARRAY(guarantee, guarantees) {
        if (header_guarantees(header, guarantee->id) != held)
            continue;
        print_labelled(label, span_str(guarantee->meaning));
        label = "";
    }
}

static void print_pin(const struct log_pin *pin, bool again)
{
    AUTO_BUF struct buf line = {0};

    buf_add_str(&line, "  from ");
    buf_add(&line, pin->path);
    buf_format(&line, "%s, sha256:%s", again ? " as pinned again during the run" : "",
               digest_hex(&pin->root).text);
    show(&line);
}

static void print_program(const struct program_count *program)
{
    AUTO_BUF struct buf line = {0};

    buf_format(&line, "  %6" PRIu64 "  %.12s  ", program->count,
               digest_hex(&program->file->sha256).text);
    add_file_path(&line, program->file);
    show(&line);
}

static int compare_by_pin(const void *a, const void *b)
{
    const struct log_file *left = ((const struct program_count *)a)->file;
    const struct log_file *right = ((const struct program_count *)b)->file;

    if (left->pin != right->pin)
        return left->pin->number < right->pin->number ? -1 : 1;
    return span_compare(left->relative_path, right->relative_path);
}

static void print_programs(const struct review *review)
{
    const struct summary *summary = &review->summary;
    size_t count = summary->programs.len;
    AUTO_FREE struct program_count *sorted = xmemdup(summary->programs.at, count * sizeof(*sorted));

    qsort(sorted, count, sizeof(*sorted), compare_by_pin);
    printf("\nPrograms: %" PRIu64 " started, %zu different\n", summary->execs, count);
    for (size_t i = 0; i < count; i++) {
        const struct log_pin *pin = sorted[i].file->pin;

        if (i == 0 || pin != sorted[i - 1].file->pin)
            print_pin(pin, pin->number >= review->log.header->n_pins);
        print_program(&sorted[i]);
    }
}

static void print_denial(const struct denial_group *group)
{
    AUTO_BUF struct buf line = {0};

    buf_add_str(&line, "  ");
    add_denial_text(&line, group);
    show(&line);
    buf_add_str(&line, "      ");
    if (group->program) {
        buf_add_str(&line, "by ");
        add_file_path(&line, group->program);
    } else {
        buf_add_str(&line, group->first_seq == 1 ? "at launch" : "by an unknown program");
    }
    buf_add_str(&line, ": ");
    buf_add(&line, group->reason);
    show(&line);
}

static void print_denials(const struct summary *summary)
{
    uint64_t left = summary->denials;

    printf("\nRefused: %" PRIu64 "\n", left);
    for (size_t i = 0; i < summary->denial_groups.len && i < MAX_DENIALS_SHOWN; i++) {
        print_denial(&summary->denial_groups.at[i]);
        left -= summary->denial_groups.at[i].count;
    }
    if (left)
        printf("  and %" PRIu64 " more; --events lists them all\n", left);
}

static void print_run(const struct review *review)
{
    const Enclog__Header *header = review->log.header;

    print_signer(review);
    print_command(&review->summary);
    print_labelled("Workspace", field_span(header->workspace));
    print_grants(header);
    print_course(review);
    print_host(header);
    print_guarantees(header, true, "Assured");
    print_guarantees(header, false, "Not assured");
    print_programs(review);
    print_denials(&review->summary);
}

static void print_log(const struct review *review, size_t index)
{
    const struct finding *finding = &review->finding;

    if (index)
        putchar('\n');
    print_line(stdout, "%s: %s", verdict_name(finding->verdict), review->path);
    if (finding->verdict != VERDICT_VERIFIED)
        print_line(stdout, LABEL "%s", "Because", finding->reason);
    if (finding->verdict == VERDICT_UNTRUSTED)
        print_line_to_trust(review);
    if (review_is_authentic(review))
        print_run(review);
}

static void print_end(enum verdict verdict, size_t logs)
{
    if (logs > 1)
        printf("\nVerdict over %zu logs: %s\n", logs, verdict_name(verdict));
}

const struct report text_report = {.name = "text", .log = print_log, .end = print_end};
