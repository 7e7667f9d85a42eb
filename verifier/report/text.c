/*
 * For a person at a terminal: the details of single logs, or the sections for a range. Text from a
 * log never starts a line.
 */
#include <inttypes.h>

#include "common/colour.h"
#include "common/diag.h"
#include "common/escape.h"
#include "verifier/report/report.h"

#define LABEL "  %-12s"
#define LABEL_WIDTH 14
#define LIST_INDENT 4
#define LIST_WIDTH ((size_t)100)
#define MAX_LINE_SHOWN ((size_t)1000)
#define MAX_ITEMS_SHOWN ((size_t)50)
#define MAX_FOLDED_SHOWN ((size_t)10)
#define MAX_BLOCK_LINES 40

static const struct style plain = {"", "", "", false};

static void print_verdict(enum verdict verdict)
{
    enum colour colour = verdict == VERDICT_VERIFIED ? COLOUR_GOOD : COLOUR_BAD;

    put_coloured(stdout, verdict == VERDICT_INCOMPLETE ? COLOUR_DOUBTFUL : colour,
                 verdict_name(verdict));
}

static void show(struct buf *line)
{
    shorten_line(line, MAX_LINE_SHOWN);
    flush_line(stdout, line);
}

static void print_detail(const struct detail *detail)
{
    const size_t *starts = detail->items.at, count = detail->items.len, len = detail->text.len;
    AUTO_BUF struct buf line = {0};

    if (detail->label)
        buf_format(&line, LABEL, detail->label);
    buf_add(&line, span_head(buf_span(&detail->text), count ? starts[0] : len));
    for (size_t i = 0; i < count; i++) {
        struct span item = span_at(buf_str(&detail->text) + starts[i],
                                   (i + 1 < count ? starts[i + 1] : len) - starts[i]);

        if (i)
            buf_add_byte(&line, detail->separator);
        if (i && line.len + item.len + 2 > LIST_WIDTH) {
            show(&line);
            buf_format(&line, "%*s", detail->label ? LABEL_WIDTH : LIST_INDENT, "");
        } else if (i) {
            buf_add_byte(&line, ' ');
        }
        buf_add(&line, item);
    }
    buf_add_str(&line, detail->suffix ?: "");
    show(&line);
}

static void print_failures(const failures *failed)
{
    FOR_EACH(failure, failed)
        print_line(stdout, LABEL "requirement %s fails: %s", "Because", failure->requirement,
                   failure->reason);
}

static void print_log(const struct log_entry *entry)
{
    if (entry->number > 1)
        putchar('\n');
    print_verdict(entry->verdict);
    print_line(stdout, ": %s", entry->path);
    if (entry->problem)
        print_line(stdout, LABEL "%s", "Because", entry->problem);
    print_failures(entry->failed);
    for (enum part part = 0; part < PART_COUNT; part++) {
        if (part >= PART_PROTECTED && entry->details[part].len)
            putchar('\n');
        FOR_EACH(detail, &entry->details[part])
            print_detail(detail);
    }
}

static void print_end(const struct model *model)
{
    if (model->logs > 1 || model->failed.len) {
        printf("\nVerdict over %zu log%s: ", model->logs, plural(model->logs));
        print_verdict(model->verdict);
        putchar('\n');
    }
    print_failures(&model->failed);
    FOR_EACH(warning, &model->terms->requirements.warnings)
        print_line(stdout, "Warning: requirement %s", *warning);
}

const struct report text_report = {"text", .log = print_log, .end = print_end,
                                   .is_for_terminal = true};

static void print_block(struct span block)
{
    AUTO_BUF struct buf line = {0};

    for (int shown = 0; shown < MAX_BLOCK_LINES && take_block_line(&block, &plain, &line); shown++)
        printf("    | %s\n", buf_str(&line));
    if (block.len)
        puts("    | (more in --format html)");
}

static void print_section(const struct section *section, const struct topic_info *topic)
{
    size_t most = topic->is_folded ? MAX_FOLDED_SHOWN : MAX_ITEMS_SHOWN;
    size_t shown = section->items.len < most ? section->items.len : most;
    uint64_t left = section->items.len - shown + section->omitted;

    if (!shown && !section->remark)
        return;
    printf("\n%s\n", topic->title);
    for (size_t i = 0; i < shown; i++) {
        fputs("  ", stdout);
        print_styled(section->items.at[i].text, &plain);
        putchar('\n');
        print_block(section->items.at[i].block);
    }
    if (left)
        printf("  and %" PRIu64 " more; see --format html or json\n", left);
    if (section->remark)
        printf("  %s\n", section->remark);
}

static void print_model(const struct model *model)
{
    print_verdict(model->verdict);
    printf(": %s\n  ", model->headline);
    print_styled(model->context, &plain);
    putchar('\n');
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        print_section(&model->sections[topic], &topics[topic]);
}

const struct report brief_text_report = {"text", .end = print_model, .is_for_terminal = true};
