#include "tests/fuzz/reports.h"

#include <jansson.h>

#include "common/file.h"
#include "tests/fuzz/fuzz.h"
#include "verifier/report/report.h"

/* The page keeps its records until the program ends, and only this way can they be dropped. */
#include "verifier/report/activity.c" /* NOLINT(bugprone-suspicious-include) */

struct diversion {
    FILE *out, *err;
    char *text;
    size_t len;
};

static void start_capture(struct diversion *capture)
{
    *capture = (struct diversion){.out = stdout, .err = stderr};
    stdout = stderr = open_memstream(&capture->text, &capture->len);
    REQUIRE(stdout);
}

static void end_capture(struct diversion *capture, void (*check)(struct span text))
{
    REQUIRE(fclose(stdout) == 0);
    stdout = capture->out;
    stderr = capture->err;
    struct span text = span_at(capture->text, capture->len);

    if (getenv("ENCLOS_FUZZ_PRINT"))
        REQUIRE(write_all(STDOUT_FILENO, text) == 0);
    check(text);
    free(capture->text);
}

static void check_text(struct span text)
{
    REQUIRE(is_inert(text, "\n"));
}

/* JSON may have a raw DEL, which terminals ignore. */
static void check_json(struct span text)
{
    json_t *value = json_loadb((const char *)text.data, text.len,
                               JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);

    REQUIRE(value && is_inert(text, "\n\x7f"));
    json_decref(value);
}

static void check_json_lines(struct span text)
{
    for (struct span line; span_take_until(&text, '\n', &line);)
        check_json(line);
}

static void check_markup(struct span text)
{
    check_text(text);
    REQUIRE(!span_contains(text, SPAN_LITERAL(CANARY)));
}

static void check_markdown(struct span text)
{
    check_text(text);
    for (struct span line, prose, code; span_take_until(&text, '\n', &line);)
        while (span_take_until(&line, '`', &prose)) {
            REQUIRE(!span_contains(prose, SPAN_LITERAL(CANARY)));
            if (!span_take_until(&line, '`', &code))
                break;
        }
}

static const struct {
    const struct report *report;
    void (*check)(struct span text);
} formats[] = {
    {&text_report, check_text},   {&brief_text_report, check_text},
    {&events_report, check_text}, {&markdown_report, check_markdown},
    {&html_report, check_markup}, {&junit_report, check_markup},
    {&json_report, check_json},   {&codequality_report, check_json},
    {&sarif_report, check_json},
};

static void on_event(void *context, const struct review *review, const struct event *event)
{
    const struct event_callback *next = context;

    FOR_EACH_IN_ARRAY(format, formats)
        if (format->report->event)
            format->report->event(event);
    next->on_event(next->context, review, event);
}

static void print_all(const struct log_entry *entry, const struct model *model)
{
    FOR_EACH_IN_ARRAY(format, formats) {
        struct diversion capture;

        start_capture(&capture);
        if (format->report->log)
            format->report->log(entry);
        format->report->end(model);
        end_capture(&capture, format->check);
    }
}

static void forget_reports(struct model *model)
{
    FOR_EACH_IN_ARRAY(section, model->sections)
        free(section->items.at);
    json_decref(model->data);
    traffic_free(&model->traffic);
    table_free(&model->denials);
    table_free(&model->offered);
    arena_free(&model->memory);
    buf_truncate(&runs, 0);
}

enum verdict review_and_report(struct span log, const struct terms *terms,
                               struct event_callback callback)
{
    struct review review = {.path = "run.enclog"};
    struct model model = {terms, .with_lists = true};
    struct log_entry first, second;
    struct diversion capture;

    if (!log_open_stream(&review.log, fmemopen((void *)log.data, log.len, "rb")))
        REQUIRE(review.log.finding.verdict);
    start_capture(&capture);
    review_log(&review, terms, (struct event_callback){on_event, &callback});
    end_capture(&capture, check_json_lines);
    model.verdict = review.finding.verdict;
    /* Twice, because the model merges what several runs have in common. */
    model_add_log(&model, &review, &first);
    model_add_log(&model, &review, &second);
    model_finish(&model);
    print_all(&first, &model);
    log_entry_free(&first);
    log_entry_free(&second);
    forget_reports(&model);
    review_free(&review);
    return model.verdict;
}
